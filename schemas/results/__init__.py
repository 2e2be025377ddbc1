"""What the flows and commands return."""
