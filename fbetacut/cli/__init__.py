"""Arguments, output and exit status. Heavy imports happen inside each command."""
