"""What Prefect holds of a job's deployments: a person's pause, and whether `up` is serving them.

`up` says in a tag that it has stopped. If it paused them instead, its pause could not be told
from a person's.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from uuid import UUID

import httpx
from prefect.client.orchestration import get_client
from prefect.client.schemas.actions import DeploymentUpdate
from prefect.client.schemas.responses import DeploymentResponse
from prefect.deployments.runner import DeploymentApplyError, RunnerDeployment
from prefect.exceptions import ObjectNotFound

from fbetacut.errors import InputError
from fbetacut.stores.prefect_watch import prefect_outage

SERVED, STOPPED = "served by up", "up has stopped"


def read_stored(names: Iterable[str]) -> dict[str, DeploymentResponse]:
    """Those that exist, by FLOW/MODEL. `paused` is true only where a person has paused one."""
    stored = {}
    with get_client(sync_client=True) as client:
        for name in names:
            with suppress(ObjectNotFound):
                stored[name] = client.read_deployment_by_name(name)
    for model in {each.name for each in stored.values()}:
        of_job = [each for each in stored.values() if each.name == model]
        if all(map(_is_paused_without_tag, of_job)):
            for each in of_job:
                each.paused = False
                each.tags = [STOPPED]
    return stored


def keep_pauses(deployments: Sequence[RunnerDeployment]) -> list[str]:
    """Carry each pause over to the deployment that replaces it. Returns the paused ones' names."""
    stored, paused = read_stored(each.full_name for each in deployments), []
    for deployment in deployments:
        before = stored.get(deployment.full_name)
        deployment.paused = bool(before and before.paused)
        is_off = bool(before and _is_switched_off(before, deployment))
        for schedule in deployment.schedules or []:
            schedule.active = not is_off
        if deployment.paused or is_off:
            paused.append(deployment.full_name)
    return paused


@contextmanager
def applying(deployments: Sequence[RunnerDeployment]) -> Iterator[None]:
    """If Prefect refuses one, no new one is left behind to run half of a job."""
    names = {each.full_name for each in deployments}
    new = names - read_stored(names).keys()
    try:
        yield
    except DeploymentApplyError as error:
        cause = error.__cause__
        status = cause.response.status_code if isinstance(cause, httpx.HTTPStatusError) else 500
        if status >= 500 or status in (408, 429):
            raise prefect_outage(str(error)) from None
        with get_client(sync_client=True) as client, suppress(httpx.HTTPError):
            for made in read_stored(new).values():
                client.delete_deployment(made.id)
        raise InputError(
            f"Prefect refused one of the {len(names)} deployments. Allow that many, or set "
            f"PREFECT_API_URL to a server of your own. It said: {str(error)[:400]}"
        ) from None


def mark_stopped(deployments: Iterable[UUID]) -> None:
    with get_client(sync_client=True) as client:
        for deployment in deployments:
            with suppress(ObjectNotFound):
                client.read_deployment(deployment)  # an update would raise a bare HTTP error
                client.update_deployment(deployment, DeploymentUpdate(tags=[STOPPED]))


def takes_runs(deployment: DeploymentResponse) -> bool:
    return not deployment.paused and STOPPED not in deployment.tags


def _is_paused_without_tag(deployment: DeploymentResponse) -> bool:
    """An `up` that wrote no tags paused all of a job's deployments as it stopped."""
    is_tagged = {SERVED, STOPPED} & {*deployment.tags}
    return deployment.paused and not is_tagged and deployment.work_pool_name is None


def _is_switched_off(before: DeploymentResponse, deployment: RunnerDeployment) -> bool:
    """Also where the job's cron expression has been edited since."""
    wanted = [each.schedule for each in deployment.schedules or []]
    own = [each for each in before.schedules if each.schedule in wanted] or before.schedules
    return bool(wanted and own) and not any(each.active for each in own)
