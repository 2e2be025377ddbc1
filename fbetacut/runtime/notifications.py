"""Refusals, failures and crashes reach a person."""

import logging
import os
import sys
from contextlib import nullcontext, suppress
from typing import Any

from prefect import Flow
from prefect.client.schemas.objects import FlowRun, State
from prefect.exceptions import Abort
from prefect.logging.loggers import flow_run_logger
from prefect.settings import get_current_settings

from fbetacut.core.base.section import parse_settings
from fbetacut.io.faults import PrefectOutageError
from fbetacut.io.home import Home
from fbetacut.io.secrets import redact
from fbetacut.registry.runs import Run
from fbetacut.runtime.confinement import confinement_of
from fbetacut.runtime.model_page import note_failure
from fbetacut.runtime.prefect_client import check_reachable, without_retries
from fbetacut.runtime.servers.temporary import ui_address
from fbetacut.runtime.step import say
from fbetacut.runtime.webhook import notify
from fbetacut.schemas.settings.flows import ModelSettings


def run_address(run_id: object) -> str:
    """Without /v2, our server opens its old UI. A user's own may have no other."""
    is_embedded = get_current_settings().home == Home.find().prefect
    return f"{ui_address()}{'/v2' * is_embedded}/runs/flow-run/{run_id}"


def tell(run: Run, settings: ModelSettings, text: str) -> list[str]:
    """A failed delivery undoes nothing. It becomes a warning, and a tag of the run."""
    if fault := notify(
        settings.webhook_env, f"fbetacut, model {settings.model}: {text}\n{run.url}"
    ):
        say(fault, logging.WARNING)
        run.tag({"notification": fault})
    return [fault] if fault else []


def give_up_without_prefect(flow: str, run: FlowRun, error: Exception) -> None:
    """After a failure. Prefect calls a run's hooks only once it has stored the run's end."""
    # Unless the run has waited for Prefect already, one failed call may be just a restart.
    was_waited_for = isinstance(error, PrefectOutageError)
    with without_retries() if was_waited_for else nullcontext(), suppress(PrefectOutageError):
        check_reachable()
        return
    with without_retries():
        settings = _addressee(flow, run)
    text = f"fbetacut, model {settings.model}: {flow} gave up. {error}"
    notify(settings.webhook_env, text)
    if run.deployment_id:
        print(redact(text), file=sys.stderr, flush=True)  # into the log of its runner
        os._exit(1)  # the process is this run's alone, and Prefect would exit with 0 on `Abort`
    # On any other exception, Prefect makes four more calls to store that end.
    raise Abort(str(error)) from error


def note_refused_settings(flow: str, run: FlowRun, error: Exception) -> None:
    """A deployment's run may be refused every day, with nobody watching."""
    if run.deployment_id:
        warn = flow_run_logger(run, flow_name=flow).warning
        note_failure(_addressee(flow, run).model, flow, error, warn)


def report_bad_ending(flow: Flow[..., Any], flow_run: FlowRun, state: State[Any]) -> None:
    """A hook. After a crash it runs in the runner's process, with nothing but these arguments."""
    report_ending(flow.name, flow_run, state)


def report_ending(flow: str, flow_run: FlowRun, state: State[Any]) -> None:
    settings = _addressee(flow, flow_run)
    fault = None
    is_cancelled = state.is_cancelling() or state.is_cancelled()
    if not is_cancelled:  # whoever cancelled knows
        page = run_address(flow_run.id)
        what = f"{flow} {str(state.name).lower()}. {state.message}"
        fault = notify(settings.webhook_env, f"fbetacut, model {settings.model}: {what}\n{page}")
    if fault:
        flow_run_logger(flow_run, flow_name=flow).warning(fault, extra={"from_fbetacut": True})
    if fault or not state.is_failed():
        with suppress(Exception):  # MLflow may be what has failed
            for run in Run.search(settings.model, f"tags.prefect_flow_run_id = '{flow_run.id}'"):
                run.tag({"notification": fault} if fault else {})
                run.abandon(
                    state.message or str(state.name), "cancelled" if is_cancelled else "killed"
                )
            if state.is_crashed():  # a run that fails renews the page itself
                warn = flow_run_logger(flow_run, flow_name=flow).warning
                note_failure(settings.model, flow, state.message or "", warn)


def _addressee(flow: str, run: FlowRun) -> ModelSettings:
    """Bad or forbidden settings may be just what is being reported."""
    given = run.parameters
    with suppress(Exception):  # Prefect may be what has failed
        if confinement := confinement_of(run):
            given = given | confinement.fixed(flow)
    with suppress(ValueError):
        names = ModelSettings.model_fields
        return parse_settings(ModelSettings, {k: v for k, v in given.items() if k in names and v})
    return ModelSettings()
