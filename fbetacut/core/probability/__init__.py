"""Step one: calibrated probabilities η̂."""
