"""Choose the stores that a command uses, say which, and run a flow against them."""

import os
import sys
from contextlib import ExitStack
from typing import Any
from uuid import UUID

from fbetacut.cli.output import note, show_run_log, working
from fbetacut.cli.support import warn_of_cloud
from fbetacut.core.base.section import Section
from fbetacut.io.home import Home
from fbetacut.registry.addresses import tracking_uri
from fbetacut.runtime.importing import import_quickly
from fbetacut.runtime.servers import temporary
from fbetacut.schemas.settings.flow_table import module_of
from fbetacut.schemas.settings.flows import DataSettings
from fbetacut.schemas.settings.job import COMMANDS_JOB, NO_JOB


def ignore_users_servers() -> None:
    for name in list(os.environ):
        if name.startswith(("MLFLOW_TRACKING_", "MLFLOW_REGISTRY_", "PREFECT_API_")):
            del os.environ[name]


def run_flow(
    name: str, settings: Section, *, embedded_only: bool = False, parent: UUID | None = None
) -> Any:
    """`parent` is a flow run, of which this one becomes a subflow."""
    if embedded_only:
        ignore_users_servers()
    home = Home.find()
    mlflow_store = tracking_uri(home)  # refuses what cannot work, before a server is started
    api_url = None if embedded_only else temporary.users_api_url()
    address = None if api_url else home.running_server("prefect")
    if api_url:
        warn_of_cloud(api_url)
    note(f"MLflow: {mlflow_store}\nPrefect: {api_url or address or home.prefect}")
    if parent is None and _is_heard_here_only(settings):
        import_quickly("fbetacut.runtime.first_look").refuse_slips(settings)

    os.environ["PREFECT_LOGGING_LEVEL"] = "INFO"
    with ExitStack() as stack:
        wait_for_server = None
        if address:
            os.environ.update(temporary.embedded_environment(home, address))
        elif not api_url:
            wait_for_server = stack.enter_context(temporary.temporary_server(home.create()))
        stack.enter_context(working())  # its thread may not run while the server is forked
        flow = getattr(import_quickly(module_of(name)), name)
        show_run_log()
        if wait_for_server:
            wait_for_server()
        return _call(flow, settings, parent)


def _is_heard_here_only(settings: Section) -> bool:
    """Else a refusal has to be a failed run, which reaches the webhook and the model's page."""
    if not isinstance(settings, DataSettings) or os.environ.get(settings.webhook_env, "").strip():
        return False
    return COMMANDS_JOB.get() == NO_JOB or sys.stderr.isatty()


def _call(flow: Any, settings: Section, parent: UUID | None = None) -> Any:
    from prefect import flow_engine
    from prefect.exceptions import Abort

    from fbetacut.runtime.dead_runs import create_own
    from fbetacut.runtime.declare import already_validated
    from fbetacut.runtime.prefect_client import check_reachable, limited_waits

    parameters = settings.model_dump(mode="json")
    with limited_waits(), already_validated(settings):
        check_reachable()
        try:
            return flow_engine.run_flow(flow, create_own(flow, parameters, parent), parameters)
        except Abort as abort:
            raise abort.__cause__ or abort from None
