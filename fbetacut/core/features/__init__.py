"""How a table's columns are understood, and encoded as features."""
