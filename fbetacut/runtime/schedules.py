"""A job's schedules, read by the class that Prefect's scheduler uses."""

import asyncio
import datetime as dt
import re
from collections.abc import Sequence

from prefect.server.schemas.schedules import CronSchedule
from pydantic import ValidationError

from fbetacut.errors import InputError
from fbetacut.schemas.settings.flow_table import deployed_flows
from fbetacut.schemas.settings.job import Job

_FIVE_FIELDS = (
    "Write five fields in quotes: minute, hour, day, month and weekday (0 is Sunday), such as "
    '"0 3 * * *" for three at night.'
)


def next_runs(jobs: Sequence[Job]) -> dict[str, dt.datetime]:
    """By FLOW/MODEL, for those with a schedule."""
    return {
        f"{flow}/{job.model}": next_run(job, flow)
        for job in jobs
        for flow in deployed_flows()
        if job.schedule(flow) is not None
    }


def next_run(job: Job, flow: str) -> dt.datetime:
    """In the job's time zone. Refuses a schedule that would not run as it reads."""
    cron, zone = job.schedule(flow), job.timezone(flow)

    def refusal(fault: str) -> InputError:
        return InputError(f"{job.source}: the schedule of {flow}, {cron!r}, {fault}")

    try:
        CronSchedule(cron="@daily", timezone=zone)
    except ValidationError:
        raise refusal(
            f"is in {zone!r}, which Prefect does not know. Use a name such as Europe/Berlin."
        ) from None
    # Prefect would take a sixth field for seconds, which other schedulers put first.
    if len(fields := str(cron).split()) > 5:
        raise refusal(f"has {len(fields)} fields. {_FIVE_FIELDS}")
    # Quartz, whose sign ? is, numbers weekdays otherwise; R is drawn anew at each reading.
    if found := re.search(r"(?i)\?|\bR\b", str(cron)):
        raise refusal(f"holds {found[0]!r}, which is not plain cron. {_FIVE_FIELDS}")
    try:
        return asyncio.run(CronSchedule(cron=cron, timezone=zone).get_dates(1))[0]
    except ValidationError:
        raise refusal(f"is no cron expression. {_FIVE_FIELDS}") from None
    except (ValueError, IndexError):
        raise refusal("never runs. Choose a day that its month has, or L for the last.") from None
