"""Find and open files, on this machine or in an object store."""
