"""The MLflow client for the store that this process uses, and addresses in its UI."""

import os
from functools import cache, partial
from typing import cast

from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from sqlalchemy import Engine, NullPool, create_engine
from sqlalchemy.exc import SQLAlchemyError

from fbetacut.errors import ServiceError
from fbetacut.stores.home import Home
from fbetacut.stores.mlflow_store import prepare_mlflow_store
from fbetacut.stores.patience import Patient
from fbetacut.stores.postgres_watch import cut_when_frozen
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
    try:
        if uri == home.mlflow_database:
            prepare_mlflow_store(home)
        elif uri.startswith("postgresql"):
            cut_when_frozen(Engine)  # every engine, since MLflow keeps its own to itself
        return cast(MlflowClient, Patient(uri, partial(_open, uri)))
    except (MlflowException, SQLAlchemyError, ImportError) as error:
        cause = redact(str(error)).splitlines()[0][:300]
        raise ServiceError(
            f"MLflow at {redact(uri)} cannot be used. Start it, or correct MLFLOW_TRACKING_URI "
            f"and its credentials. It said: {cause}"
        ) from None


def _open(uri: str) -> MlflowClient:
    if uri.startswith(("postgresql", "mysql", "mssql")):  # MLflow would try for 100 s
        create_engine(uri, poolclass=NullPool).connect().close()
    client = MlflowClient(uri, registry_uri=os.environ.get("MLFLOW_REGISTRY_URI") or uri)
    client.search_registered_models(max_results=1)
    return client
