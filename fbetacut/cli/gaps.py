"""Tell a person of the days that the schedules missed."""

import datetime as dt
from collections.abc import Sequence

from fbetacut.cli.output import warn
from fbetacut.io.atomic import replacing
from fbetacut.io.home import Home
from fbetacut.reports.schedules import MOST_SHOWN, gap_text, script
from fbetacut.runtime.webhook import notify
from fbetacut.schemas.settings.flows import ModelSettings
from fbetacut.schemas.settings.job import Job


def report_gaps(jobs: Sequence[Job], home: Home, since: dt.datetime | None) -> None:
    from fbetacut.runtime.deployment_state import settle_gaps

    for gap in (gap for job in jobs for gap in settle_gaps(job, since)):
        saved = None
        if len(gap.days_to_run) > MOST_SHOWN:
            saved = home.logs / f"missed-{gap.job.model}-{gap.days[0]}-{gap.days[-1]}.sh"
            with replacing(saved) as draft:
                draft.write_text(script(gap, home.path), encoding="utf-8")
        warn(text := gap_text(gap, saved))
        variable = gap.job.settings(ModelSettings).webhook_env
        if fault := notify(variable, f"fbetacut, model {gap.job.model}: {text}"):
            warn(fault)
