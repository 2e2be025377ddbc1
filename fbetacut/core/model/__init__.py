"""Step one: learn and calibrate η̂."""
