"""Before any fit: find what would make the labeled rows flatter a model, and mend it.

A random part of the pool, which may be empty, shows what is natural.
Whatever the labeled rows do far more often than the pool's came from how they were made.
"""
