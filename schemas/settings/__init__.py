"""What valid settings look like."""
