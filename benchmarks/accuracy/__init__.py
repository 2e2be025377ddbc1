"""The F-score that fbetacut and its peers get from the same few labels."""
