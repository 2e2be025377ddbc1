"""Choose the stores that a command uses, say which, and run a flow against them."""

import gc
import os
import sys
import warnings
from contextlib import ExitStack
from importlib import import_module
from types import ModuleType
from typing import Any, NoReturn

from fbetacut.cli.output import fail, note, show_run_log, working
from fbetacut.cli.support import warn_of_cloud
from fbetacut.core.base.section import Section
from fbetacut.errors import OutageError
from fbetacut.io.faults import in_words
from fbetacut.io.home import Home
from fbetacut.io.prefect_watch import watch_prefect
from fbetacut.reports.terminal import console
from fbetacut.runtime.servers import temporary
from fbetacut.schemas.settings.flow_table import module_of


def ignore_users_servers() -> None:
    for name in list(os.environ):
        if name.startswith(("MLFLOW_TRACKING_", "MLFLOW_REGISTRY_", "PREFECT_API_")):
            del os.environ[name]


def run_flow(name: str, settings: Section, *, embedded_only: bool = False) -> Any:
    if embedded_only:
        ignore_users_servers()
    home = Home.find()
    tracking_uri = home.tracking_uri()  # refuses what cannot work, before a server is started
    os.environ["PREFECT_LOGGING_LEVEL"] = "INFO"
    with working(), ExitStack() as stack:
        # Entered first, since the last wait for a temporary server must be watched too.
        watch, wait_for_server = stack.enter_context(ExitStack()), None
        if api_url := None if embedded_only else temporary.users_api_url():
            warn_of_cloud(prefect_store := api_url)
        elif address := home.running_server("prefect"):
            os.environ.update(temporary.embedded_environment(home, address))
            prefect_store = address
        else:
            wait_for_server = stack.enter_context(temporary.temporary_server(home.create()))
            prefect_store = str(home.prefect)
        note(f"MLflow: {tracking_uri}\nPrefect: {prefect_store}")

        flow = getattr(import_quickly(module_of(name)), name)
        show_run_log()
        if wait_for_server:
            wait_for_server()
        watch.callback(watch_prefect(_give_up))
        try:
            temporary.check_reachable()
            return _call(flow, settings)
        finally:
            temporary.send_pending()


def _call(flow: Any, settings: Section) -> Any:
    from prefect import flow_engine

    from fbetacut.runtime.dead_runs import create_own
    from fbetacut.runtime.declare import already_validated

    parameters = settings.model_dump(mode="json")
    with already_validated(settings):
        return flow_engine.run_flow(flow, create_own(flow, parameters), parameters)


def _give_up(error: OutageError) -> NoReturn:
    """As abrupt as a kill, and as harmless; any tidy way out would wait for Prefect again."""
    sys.stdout = sys.__stdout__ or sys.stdout
    status = fail(in_words(error), as_json="--json" in sys.argv)
    console(stderr=True).show_cursor()
    sys.stdout.flush()
    os._exit(status)


def import_quickly(name: str) -> ModuleType:
    gc.disable()  # importing builds millions of objects and frees none
    module = import_module(name)
    gc.freeze()
    gc.enable()
    if not os.environ.get("FBETACUT_DEBUG"):
        warnings.simplefilter("ignore")  # ours are findings; the rest speak to programmers
    return module
