"""Close the task runs whose last state a lost Dask worker took with it."""

from collections.abc import Mapping
from contextlib import suppress
from uuid import UUID

import httpx
from prefect.client.orchestration import get_client
from prefect.client.schemas.filters import TaskRunFilter
from prefect.states import Completed, Crashed

from fbetacut.runtime.prefect_client import without_retries

_LOST = "Its Dask worker was lost."
_OPEN = {"type": {"any_": ["PENDING", "RUNNING", "SCHEDULED"]}}


def close_task_runs(flow_run: str, has_result: Mapping[UUID, bool]) -> None:
    """A worker sends states in the background, so a result can arrive while its state never does.

    Prefect keeps the latest state, so a worker that is still at work has the last word.
    """
    wanted = TaskRunFilter.model_validate({"flow_run_id": {"any_": [flow_run]}, "state": _OPEN})
    # The run's outcome matters more, and a later run closes what is left.
    with suppress(httpx.HTTPError), without_retries(), get_client(sync_client=True) as client:
        found: list[UUID] = []
        while page := client.read_task_runs(task_run_filter=wanted, offset=len(found)):
            found += [task_run.id for task_run in page]
        for each in has_result.keys() & found:
            if has_result[each]:
                client.set_task_run_state(each, Completed(), force=True)
            else:
                client.set_task_run_state(each, Crashed(message=_LOST), force=True)
