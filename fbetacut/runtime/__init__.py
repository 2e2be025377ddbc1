"""Declare, run, track and serve the flows."""
