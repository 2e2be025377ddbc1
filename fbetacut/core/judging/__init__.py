"""Measure a model, compare it with the champion, and check its pool."""
