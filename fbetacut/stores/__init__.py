"""The address at which models of formats 1 and 2 tell MLflow to find their loader."""
