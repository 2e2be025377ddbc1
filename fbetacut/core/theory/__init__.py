"""Distributions whose best classifier is known, and the experiments that measure rates on them."""
