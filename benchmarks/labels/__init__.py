"""The F-score and both claims about it, on labels that are not a clean random sample."""
