-- Both servers have a table called alembic_version, so each needs a database of its own.
CREATE DATABASE prefect;
CREATE DATABASE mlflow;
