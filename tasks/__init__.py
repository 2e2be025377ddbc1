"""One Prefect task for each step of a flow."""
