"""Prefect's flow runs name their process, so that a later run can close those that were killed."""

import datetime as dt
from collections.abc import Iterator
from typing import Any
from uuid import UUID

from prefect import Flow
from prefect.client.orchestration import SyncPrefectClient, get_client
from prefect.client.schemas.filters import FlowRunFilter, TaskRunFilter
from prefect.client.schemas.objects import FlowRun
from prefect.states import Crashed, Pending

from fbetacut.stores.owner import DIED, has_died, this_process

_OURS, _PROCESS = "fbetacut", "process "
_OPEN = {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}


def create_own(flow: Flow[..., Any], parameters: dict[str, Any]) -> FlowRun:
    """Named from its first moment, which a run that is made by calling the flow is not."""
    with get_client(sync_client=True) as client:
        return client.create_flow_run(flow, parameters=parameters, tags=_tags(), state=Pending())


def adopt(client: SyncPrefectClient, run: FlowRun) -> None:
    if not {*_tags()} <= {*run.tags}:
        others = {tag for tag in run.tags if not tag.startswith(_PROCESS)}
        client.update_flow_run(run.id, tags=others | {*_tags()})


def close_dead(client: SyncPrefectClient) -> None:
    for run in [*_open_runs(client, tags={"all_": [_OURS]})]:
        if _has_died(run):
            _crash(client, run.id)
    # By their flow's state, since a task's own may be stored after its process has gone.
    ended = {"type": {"any_": ["CRASHED", "CANCELLED", "FAILED", "COMPLETED"]}}
    of_ended = FlowRunFilter.model_validate({"tags": {"all_": [_OURS]}, "state": ended})
    still_open = TaskRunFilter.model_validate({"state": _OPEN})
    for task in client.read_task_runs(flow_run_filter=of_ended, task_run_filter=still_open):
        flow = client.read_flow_run(task.flow_run_id) if task.flow_run_id else None
        if flow and _has_died(flow) and not _may_be_in_transit(flow):
            client.set_task_run_state(task.id, Crashed(message=DIED), force=True)


def close_served() -> None:
    """For a server that has just started: no run that an earlier `up` had begun is alive.

    Each would else hold its deployment's only slot for ever, since leases end with their server.
    """
    with get_client(sync_client=True) as client:
        for run in [*_open_runs(client, deployment_id={"is_null_": False})]:
            if run.work_pool_name is None:
                _crash(client, run.id)


def _tags() -> list[str]:
    return [_OURS, _PROCESS + this_process()]


def _has_died(run: FlowRun) -> bool:
    return any(has_died(tag.removeprefix(_PROCESS)) for tag in run.tags if tag.startswith(_PROCESS))


def _may_be_in_transit(run: FlowRun) -> bool:
    """The last task states of a run that ended well reach the database a little after it."""
    state = run.state
    if state is None or state.is_crashed() or state.is_cancelled():
        return False
    return dt.datetime.now(dt.UTC) - state.timestamp < dt.timedelta(minutes=5)


def _open_runs(client: SyncPrefectClient, **conditions: Any) -> Iterator[FlowRun]:
    wanted, offset = FlowRunFilter.model_validate({"state": _OPEN, **conditions}), 0
    while page := client.read_flow_runs(flow_run_filter=wanted, offset=offset):
        yield from page
        offset += len(page)


def _crash(client: SyncPrefectClient, run_id: UUID) -> None:
    client.set_flow_run_state(run_id, Crashed(message=DIED), force=True)
