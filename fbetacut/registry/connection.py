"""The MLflow client for the store that this process uses."""

import os
import time
from collections.abc import Callable
from functools import cache, partial
from multiprocessing.pool import ThreadPool
from typing import Any, TypeVar, cast

from mlflow import MlflowClient
from mlflow.utils.credentials import get_default_host_creds
from mlflow.utils.rest_utils import http_request
from sqlalchemy import NullPool, create_engine

from fbetacut.errors import OutageError
from fbetacut.io.home import Home
from fbetacut.registry.addresses import (
    check_version,
    is_embedded,
    loopback_without_proxy,
    tracking_uri,
)
from fbetacut.registry.database import prepare_mlflow_store
from fbetacut.registry.faults import server_faults

T = TypeVar("T")

# MLflow's own defaults retry a dead server for four minutes, and a frozen one for twenty.
_CLIENT_ENVIRONMENT = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "3",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "20",
    "PGCONNECT_TIMEOUT": "5",
}
_DATABASE_SERVERS = ("postgresql", "mysql", "mssql")
DATABASE_SECONDS = 60.0
LAG_SECONDS = 30.0


def connect() -> MlflowClient:
    home = Home.find()
    uri = tracking_uri(home)
    return _connect(uri, os.environ.get("MLFLOW_REGISTRY_URI") or uri, home)


def once_visible(look: Callable[[], T | None]) -> T:
    """What `look` finds of our own write. A server may read from a replica, which lags."""
    deadline = time.monotonic() + LAG_SECONDS
    while not (found := look()):
        if time.monotonic() > deadline:
            raise OutageError(
                f"MLflow does not show what was written to it {LAG_SECONDS:.0f} s ago. Check its "
                "read replica, and run this again."
            )
        time.sleep(0.1)
    return found


@cache
def _connect(uri: str, registry_uri: str, home: Home) -> MlflowClient:
    for name, value in _CLIENT_ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    if is_embedded(uri, home):
        prepare_mlflow_store(home)
    elif uri == home.ui_address("mlflow"):
        os.environ.update(loopback_without_proxy())
    return cast(MlflowClient, _Client(uri, registry_uri))


class _Client:
    """Has the methods of MLflow's client, whose faults it puts into words."""

    def __init__(self, uri: str, registry_uri: str) -> None:
        self._uri, self._registry_uri = uri, registry_uri
        self._client = _call(uri, "a login", self._open)
        self.search_registered_models(max_results=1)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        found = getattr(self._client, name)
        if not callable(found) or name.endswith("artifacts"):  # those have a store of their own
            return found
        uri = self._registry_uri if "model" in name else self._uri
        return lambda *args, **kwargs: _call(
            uri, _right(name, *args), partial(found, *args, **kwargs)
        )

    def _open(self) -> MlflowClient:
        for uri in {self._uri, self._registry_uri}:
            if uri.startswith(_DATABASE_SERVERS):  # MLflow would try for 100 s
                create_engine(uri, poolclass=NullPool).connect().close()
            elif uri.startswith("http"):
                check_version(
                    uri, http_request(get_default_host_creds(uri), "/version", "GET").text
                )
        return MlflowClient(self._uri, self._registry_uri)


def _call(uri: str, right: str, call: Callable[[], T]) -> T:
    with server_faults(uri, right):
        if not uri.startswith(_DATABASE_SERVERS):
            return call()
        # A driver has no timeout for a server that freezes once it is connected.
        with ThreadPool(1) as thread:
            (answer := thread.apply_async(call)).wait(DATABASE_SECONDS)
        if not answer.ready():
            raise TimeoutError(f"no answer in {DATABASE_SECONDS:.0f} s")
        return answer.get()


def _right(method: str, subject: object = "", *_: object) -> str:
    """What MLflow's authentication asks for a call of that method."""
    level = "READ" if method.startswith(("get", "search")) else "EDIT"
    if method in ("create_experiment", "create_registered_model"):
        return f"the right to create the {method[7:].replace('_', ' ')} {subject!r}"
    if method.startswith("search"):
        return "READ on the model and its experiments"
    if "model" in method:
        return f"{level} on the registered model {subject!r}"
    if "experiment" in method or method == "create_run":
        return f"{level} on the experiment {subject!r}"
    return f"{level} on the experiment of run {subject}, if that run still exists"
