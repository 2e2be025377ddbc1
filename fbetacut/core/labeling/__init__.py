"""Which rows to label, and what the rounds of labels have brought."""
