"""Days on which a scheduled flow was due and did not run."""

import datetime as dt
from dataclasses import dataclass

from fbetacut.schemas.settings.job import Job
from fbetacut.schemas.settings.locations import fill_date, is_query


@dataclass(frozen=True)
class Gap:
    """`days` are in the job's time zone, the earliest first."""

    job: Job
    flow: str
    days: tuple[dt.date, ...]

    @property
    def days_to_run(self) -> tuple[dt.date, ...]:
        """Each day has rows of its own to score. Of any other flow, the latest run does for all."""
        return self.days if self.flow == "score" else self.days[-1:]


def undated_file(job: Job, flow: str) -> str | None:
    """The file that a run scores whatever its day, so that a late one would take today's rows."""
    if flow != "score" or is_query(file := job.form(flow)["file"]):
        return None
    return file if fill_date(file, dt.date(2000, 1, 1)) == file else None
