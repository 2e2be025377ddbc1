"""Compare a pool or a batch with the training rows."""
