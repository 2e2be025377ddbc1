"""Prefect's and MLflow's servers on the embedded stores."""
