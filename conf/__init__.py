"""The job files and the demo data that ship with the package."""
