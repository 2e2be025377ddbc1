"""Find the ticks of a schedule that passed while nothing was serving it."""

import asyncio
import datetime as dt
from collections.abc import Iterator
from contextlib import suppress
from zoneinfo import ZoneInfo

from prefect.client.orchestration import SyncPrefectClient, get_client
from prefect.client.schemas.filters import FlowFilter, FlowRunFilter
from prefect.client.schemas.objects import FlowRun
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.schedules import CronSchedule
from prefect.client.schemas.sorting import FlowRunSort
from prefect.exceptions import ObjectNotFound
from prefect.server.schemas import schedules

from fbetacut.schemas.gap import Gap, undated_file
from fbetacut.schemas.job import DEPLOYED, Job
from fbetacut.stores.prefect_deployments import STOPPED, read_stored

# How long before the last poll a run may have been due, and still have been waiting or running.
_LOOK_BACK = dt.timedelta(days=1)
_TICKS_A_PAGE = 500


def settle_gaps(job: Job, since: dt.datetime | None = None) -> list[Gap]:
    """Drop the overdue runs that must not start, and return the days that no run makes up for.

    `since` is by default the last time that anything asked Prefect for the job's runs.
    """
    stored, gaps = read_stored(f"{flow}/{job.model}" for flow in DEPLOYED), []
    with get_client(sync_client=True) as client:
        for flow in filter(job.schedule, DEPLOYED):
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
