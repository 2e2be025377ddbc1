"""What valid tables look like."""
