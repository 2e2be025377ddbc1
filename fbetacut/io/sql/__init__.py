"""Connect to a database, and write to its tables."""
