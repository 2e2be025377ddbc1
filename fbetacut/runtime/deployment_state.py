"""What Prefect holds of a job's deployments: pauses, who serves them, and the ticks they missed.

`up` says in a tag that it has stopped. If it paused them instead, its pause could not be told
from a person's.
"""

import asyncio
import datetime as dt
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from uuid import UUID
from zoneinfo import ZoneInfo

import httpx
from prefect.client.orchestration import SyncPrefectClient, get_client
from prefect.client.schemas.actions import DeploymentUpdate
from prefect.client.schemas.filters import FlowFilter, FlowRunFilter
from prefect.client.schemas.objects import FlowRun
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.schedules import CronSchedule
from prefect.client.schemas.sorting import FlowRunSort
from prefect.deployments.runner import DeploymentApplyError, RunnerDeployment
from prefect.exceptions import ObjectNotFound
from prefect.server.schemas import schedules

from fbetacut.errors import InputError
from fbetacut.io.faults import prefect_outage
from fbetacut.schemas.results.gaps import Gap, undated_file
from fbetacut.schemas.settings.flow_table import deployed_flows
from fbetacut.schemas.settings.job import Job

SERVED, STOPPED = "served by up", "up has stopped"
# How long before the last poll a run may have been due, and still have been waiting or running.
_LOOK_BACK = dt.timedelta(days=1)
_TICKS_A_PAGE = 500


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


def settle_gaps(job: Job, since: dt.datetime | None = None) -> list[Gap]:
    """Drop the overdue runs that must not start, and return the days that no run makes up for.

    `since` is by default the last time that anything asked Prefect for the job's runs.
    """
    stored, gaps = read_stored(f"{flow}/{job.model}" for flow in deployed_flows()), []
    with get_client(sync_client=True) as client:
        for flow in filter(job.schedule, deployed_flows()):
            if (deployment := stored.get(f"{flow}/{job.model}")) and not deployment.paused:
                start = since or deployment.last_polled or deployment.created
                if start and (days := _settle(client, job, flow, deployment, start)):
                    gaps.append(Gap(job, flow, tuple(sorted(days))))
    return gaps


def _settle(
    client: SyncPrefectClient,
    job: Job,
    flow: str,
    deployment: DeploymentResponse,
    since: dt.datetime,
) -> set[dt.date]:
    now, zone = dt.datetime.now(dt.UTC), ZoneInfo(job.timezone(flow))
    runs = [*_runs(client, flow, job.model, since - _LOOK_BACK, now)]
    scheduled = {_due(r): r for r in runs if r.auto_scheduled and r.deployment_id == deployment.id}
    crons = [each.schedule for each in deployment.schedules if each.active]
    ticks = {
        t for cron in crons if isinstance(cron, CronSchedule) for t in _ticks(cron, since, now)
    }
    missed = ticks - scheduled.keys()
    for due, run in scheduled.items():
        if (state := run.state) is None:
            continue
        is_late_for_its_rows = undated_file(job, flow) and _day(due, zone) < _day(now, zone)
        if state.is_scheduled() and (STOPPED in deployment.tags or is_late_for_its_rows):
            with suppress(ObjectNotFound):
                client.delete_flow_run(run.id)
            missed.add(due)
        elif (state.is_crashed() or state.is_cancelled()) and state.timestamp >= since:
            missed.add(due)

    file, by_hand = job.form(flow).get("file"), {}
    for run in runs:
        is_done = not run.auto_scheduled and run.state and run.state.is_completed()
        if is_done and run.parameters.get("file") == file:
            day = run.parameters.get("date") or str(_day(_due(run), zone))
            by_hand[day] = _due(run)
    return {_day(t, zone) for t in missed if by_hand.get(str(_day(t, zone)), t) <= t}


def _runs(
    client: SyncPrefectClient, flow: str, model: str, start: dt.datetime, end: dt.datetime
) -> Iterator[FlowRun]:
    """The commands' runs too, in the order in which they were due."""
    of_flow = FlowFilter.model_validate({"name": {"any_": [flow]}})
    wanted = FlowRunFilter.model_validate(
        {"expected_start_time": {"after_": start, "before_": end}}
    )
    offset, order = 0, FlowRunSort.EXPECTED_START_TIME_ASC
    while page := client.read_flow_runs(
        flow_filter=of_flow, flow_run_filter=wanted, sort=order, offset=offset
    ):
        yield from (run for run in page if run.parameters.get("model") == model)
        offset += len(page)


def _ticks(cron: CronSchedule, start: dt.datetime, end: dt.datetime) -> Iterator[dt.datetime]:
    """By the scheduler's own class, so that the two agree where the clocks change."""
    schedule = schedules.CronSchedule(cron=cron.cron, timezone=cron.timezone, day_or=cron.day_or)
    while page := asyncio.run(schedule.get_dates(_TICKS_A_PAGE, start, end)):
        yield from map(_in_utc, page)
        start = _in_utc(page[-1]) + dt.timedelta(seconds=1)


def _due(run: FlowRun) -> dt.datetime:
    assert run.expected_start_time is not None  # the search was by it
    return _in_utc(run.expected_start_time)


def _in_utc(time: dt.datetime) -> dt.datetime:
    return dt.datetime.fromtimestamp(time.timestamp(), dt.UTC)


def _day(time: dt.datetime, zone: ZoneInfo) -> dt.date:
    return time.astimezone(zone).date()
