"""The MLflow client for the store that this process uses, and addresses in its UI."""

import os
from functools import cache

from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from sqlalchemy.exc import SQLAlchemyError

from fbetacut.errors import ServiceError
from fbetacut.stores.home import Home
from fbetacut.stores.redaction import redact


def connect() -> MlflowClient:
    home = Home.find()
    return _connect(home.tracking_uri(), home)


def ui_address() -> str:
    """FBETACUT_MLFLOW_UI_URL serves where a browser knows the server by another name."""
    home = Home.find()
    uri = os.environ.get("FBETACUT_MLFLOW_UI_URL") or home.tracking_uri()
    address = uri if uri.startswith("http") else home.ui_address("mlflow")
    return redact(address).replace("***@", "").rstrip("/")


def is_missing(error: MlflowException) -> bool:
    return error.error_code == "RESOURCE_DOES_NOT_EXIST"


def is_taken(error: MlflowException) -> bool:
    return error.error_code == "RESOURCE_ALREADY_EXISTS"


@cache
def _connect(uri: str, home: Home) -> MlflowClient:
    # MLflow's own defaults retry a dead server for four minutes on every call.
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "3")
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR", "1")
    try:
        if uri == home.mlflow_database:
            with home.create().lock("mlflow"):  # the first opening creates the tables
                return _open(uri)
        return _open(uri)
    except (MlflowException, SQLAlchemyError, ImportError) as error:
        cause = redact(str(error)).splitlines()[0][:300]
        raise ServiceError(
            f"MLflow at {redact(uri)} cannot be used. Start it, or correct MLFLOW_TRACKING_URI "
            f"and its credentials. It said: {cause}"
        ) from None


def _open(uri: str) -> MlflowClient:
    client = MlflowClient(uri, registry_uri=os.environ.get("MLFLOW_REGISTRY_URI") or uri)
    client.search_registered_models(max_results=1)
    return client
