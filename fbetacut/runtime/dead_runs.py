"""Runs name their process, so that a later run can close those that were killed outright."""

import datetime as dt
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any
from uuid import UUID, uuid4

import httpx
from prefect import Flow, Task
from prefect.client.orchestration import SyncPrefectClient, get_client
from prefect.client.schemas.filters import FlowRunFilter, TaskRunFilter
from prefect.client.schemas.objects import FlowRun
from prefect.events.filters import EventFilter
from prefect.settings import get_current_settings
from prefect.states import Crashed, Pending

from fbetacut.io.process_names import DIED, has_died, is_elsewhere, this_process
from fbetacut.registry.faults import DeniedError
from fbetacut.registry.runs import Run
from fbetacut.runtime.model_page import note_failure
from fbetacut.runtime.webhook import notify
from fbetacut.schemas.settings.flows import ModelSettings

_OURS, _PROCESS = "fbetacut", "process "
_OPEN = {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}
_ENDED = {"type": {"any_": ["CRASHED", "CANCELLED", "FAILED", "COMPLETED"]}}
_LEAST_SILENCE_SECONDS, _MISSED_HEARTBEATS = 900, 5


def close_dead_runs(
    settings: ModelSettings, flow_has_ended: Callable[[str], bool] = lambda _: False
) -> None:
    """Only Prefect can tell of a process on another machine, and not every command has Prefect."""
    for run in Run.search(settings.model, "attributes.status = 'RUNNING'"):
        tags = run.read()[1]
        process, flow_run = tags.get("process", ""), tags.get("prefect_flow_run_id")
        is_dead = (
            flow_has_ended(flow_run) if flow_run and is_elsewhere(process) else has_died(process)
        )
        with suppress(DeniedError):  # left to a user who may write to its experiment
            if is_dead and run.abandon(DIED):
                text = f"fbetacut, model {settings.model}: {tags['flow']} crashed. {DIED}"
                if fault := notify(settings.webhook_env, f"{text}\n{run.url}"):
                    run.tag({"notification": fault})
                # This command's own renewal will say so, if the page cannot be written.
                note_failure(settings.model, tags["flow"], DIED, lambda _: None)


def create_own(
    flow: Flow[..., Any], parameters: dict[str, Any], parent: UUID | None = None
) -> FlowRun:
    """Named from its first moment, which a run that is made by calling the flow is not."""
    with get_client(sync_client=True) as client:
        link = None
        if parent:  # Prefect ties a subflow to its parent by a task run that stands for it
            link = client.create_task_run(Task(lambda: None, flow.name), parent, str(uuid4())).id
        return client.create_flow_run(
            flow, parameters=parameters, tags=_tags(), state=Pending(), parent_task_run_id=link
        )


def adopt(client: SyncPrefectClient, run: FlowRun) -> None:
    if not {*_tags()} <= {*run.tags}:
        others = {tag for tag in run.tags if not tag.startswith(_PROCESS)}
        client.update_flow_run(run.id, tags=others | {*_tags()})


def close_dead(client: SyncPrefectClient) -> list[FlowRun]:
    """Returns the runs that it has closed."""
    ours = [*_open_runs(client, tags={"all_": [_OURS]})]
    dead = [run for run in ours if has_died(_process(run)) or _has_fallen_silent(client, run)]
    for run in dead:
        _crash(client, run.id)
    # By their flow's state, since a task's own may be stored after its process has gone.
    of_ended = FlowRunFilter.model_validate({"tags": {"all_": [_OURS]}, "state": _ENDED})
    still_open = TaskRunFilter.model_validate({"state": _OPEN})
    for task in client.read_task_runs(flow_run_filter=of_ended, task_run_filter=still_open):
        flow = client.read_flow_run(task.flow_run_id) if task.flow_run_id else None
        if flow and _has_abandoned_its_tasks(flow):
            client.set_task_run_state(task.id, Crashed(message=DIED), force=True)
    return dead


def has_ended(run_id: str) -> bool:
    """False for a run that this server does not know."""
    with get_client(sync_client=True) as client:
        wanted = FlowRunFilter.model_validate({"id": {"any_": [run_id]}, "state": _ENDED})
        return bool(client.read_flow_runs(flow_run_filter=wanted))


def close_served(is_own_server: bool) -> None:
    """For an `up` that starts. On its own server, no run that an earlier one had begun is alive.

    Each would else hold its deployment's only slot for ever, since leases end with their server.
    """
    with get_client(sync_client=True) as client:
        if not is_own_server:
            close_dead(client)
            return
        for run in [*_open_runs(client, deployment_id={"is_null_": False})]:
            if run.work_pool_name is None:
                _crash(client, run.id)


def _tags() -> list[str]:
    return [_OURS, _PROCESS + this_process()]


def _process(run: FlowRun) -> str:
    return next((tag.removeprefix(_PROCESS) for tag in run.tags if tag.startswith(_PROCESS)), "")


def _has_fallen_silent(client: SyncPrefectClient, run: FlowRun) -> bool:
    """For another machine's run. One that never sent a heartbeat may have them turned off."""
    if not is_elsewhere(_process(run)) or run.state is None:
        return False
    interval = get_current_settings().flows.heartbeat_frequency or 0
    silence = max(_LEAST_SILENCE_SECONDS, _MISSED_HEARTBEATS * interval)
    wanted = {
        "event": {"name": ["prefect.flow-run.heartbeat"]},
        "resource": {"id": [f"prefect.flow-run.{run.id}"]},
        "order": "DESC",
    }
    try:
        latest = client.read_events(EventFilter.model_validate(wanted), limit=1).events
    except httpx.HTTPStatusError:  # an account that may not read events
        return False
    # A run that was just retried has only the heartbeats of its first attempt.
    return any(_seconds_since(max(beat.occurred, run.state.timestamp)) > silence for beat in latest)


def _has_abandoned_its_tasks(run: FlowRun) -> bool:
    """The last task states of a run that ended well reach the database a little after it."""
    if (state := run.state) is None or not (has_died(_process(run)) or is_elsewhere(_process(run))):
        return False
    return state.is_crashed() or state.is_cancelled() or _seconds_since(state.timestamp) > 300


def _seconds_since(moment: dt.datetime) -> float:
    return (dt.datetime.now(dt.UTC) - moment).total_seconds()


def _open_runs(client: SyncPrefectClient, **conditions: Any) -> Iterator[FlowRun]:
    wanted, offset = FlowRunFilter.model_validate({"state": _OPEN, **conditions}), 0
    while page := client.read_flow_runs(flow_run_filter=wanted, offset=offset):
        yield from page
        offset += len(page)


def _crash(client: SyncPrefectClient, run_id: UUID) -> None:
    client.set_flow_run_state(run_id, Crashed(message=DIED), force=True)
