"""The label loop: selections, the sheets that people fill in, and the verdicts that return."""
