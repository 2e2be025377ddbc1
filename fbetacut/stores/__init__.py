"""All contact with the outside: tables, MLflow, the saved model and local servers."""
