"""Learning from text: accuracy and speed, beside other tools."""
