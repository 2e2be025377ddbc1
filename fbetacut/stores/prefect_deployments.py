"""What Prefect holds of a job's deployments: a person's pause, and whether `up` is serving them.

`up` says in a tag that it has stopped. If it paused them instead, its pause could not be told
from a person's.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from uuid import UUID

from prefect.client.orchestration import get_client
from prefect.client.schemas.actions import DeploymentUpdate
from prefect.client.schemas.responses import DeploymentResponse
from prefect.deployments.runner import RunnerDeployment
from prefect.exceptions import ObjectNotFound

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
