"""The commands as Python functions. Each call runs its command in a process of its own."""
