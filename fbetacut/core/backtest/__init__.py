"""Replay a labeled history period by period, using only what was known at each date."""
