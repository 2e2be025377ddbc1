"""Speed and memory, each beside its peer and its target."""
