"""What valid data and settings look like."""
