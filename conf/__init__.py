"""The job files and the demo data that ship with the package."""

from pathlib import Path

DEMO_JOB = Path(__file__).with_name("demo.yaml")
