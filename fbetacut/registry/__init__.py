"""MLflow: runs, versions, their history and the saved model."""
