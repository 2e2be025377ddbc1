"""The models that learn log-odds from features."""
