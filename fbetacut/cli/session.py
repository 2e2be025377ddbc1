"""Choose the stores that a command uses, say which, and run a flow against them."""

import gc
import os
import warnings
from contextlib import ExitStack
from importlib import import_module
from types import ModuleType
from typing import Any

from fbetacut.cli.output import note, show_run_log, working
from fbetacut.schemas.section import Section
from fbetacut.stores import prefect_server
from fbetacut.stores.home import Home


def ignore_users_servers() -> None:
    for name in list(os.environ):
        if name.startswith(("MLFLOW_TRACKING_", "MLFLOW_REGISTRY_", "PREFECT_API_")):
            del os.environ[name]


def run_flow(name: str, settings: Section, *, embedded_only: bool = False) -> Any:
    if embedded_only:
        ignore_users_servers()
    home = Home.find()
    os.environ["PREFECT_LOGGING_LEVEL"] = "INFO"
    with working(), ExitStack() as stack:
        wait_for_server = None
        if api_url := None if embedded_only else prefect_server.users_api_url():
            prefect_store = api_url
        elif address := home.running_server("prefect"):
            os.environ.update(prefect_server.embedded_environment(home, address))
            prefect_store = address
        else:
            wait_for_server = stack.enter_context(prefect_server.temporary_server(home.create()))
            prefect_store = str(home.prefect)
        note(f"MLflow: {home.tracking_uri()}\nPrefect: {prefect_store}")

        flow = getattr(import_quickly(f"fbetacut.flows.{name}"), name)
        show_run_log()
        (wait_for_server or prefect_server.check_reachable)()
        return flow(**settings.model_dump(mode="json"))


def import_quickly(name: str) -> ModuleType:
    gc.disable()  # importing builds millions of objects and frees none
    module = import_module(name)
    gc.freeze()
    gc.enable()
    if not os.environ.get("FBETACUT_DEBUG"):
        warnings.simplefilter("ignore")  # ours are findings; the rest speak to programmers
    return module
