"""Measure a model on labels that had no say in it."""
