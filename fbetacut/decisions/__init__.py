"""Scored rows: their output, their record, the alert budget and explanations."""
