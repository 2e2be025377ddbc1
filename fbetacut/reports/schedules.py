"""What `up` and `deploy` have set up, and the days that the schedules missed."""

import datetime as dt
import shlex
from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path

from fbetacut.reports.terminal import console, table
from fbetacut.schemas.results.gaps import Gap, undated_file
from fbetacut.schemas.settings.flow_table import deployed_flows
from fbetacut.schemas.settings.job import Job

MOST_SHOWN = 10


def commands(gap: Gap) -> list[str]:
    job = shlex.quote(str(gap.job.file))
    return [f"fbetacut {gap.flow} --config {job} --date {day}" for day in gap.days_to_run]


def script(gap: Gap, home: Path) -> str:
    return "\n".join([f"export FBETACUT_HOME={shlex.quote(str(home))}", *commands(gap), ""])


def gap_text(gap: Gap, saved: Path | None) -> str:
    """`saved` is the script that holds the commands, where they are too many to show."""
    count, listed = len(gap.days), commands(gap)
    text = (
        f"{gap.flow}/{gap.job.model} was due and did not run on {count} day{'s' * (count > 1)}: "
        f"{_spans(gap.days)}. "
    )
    file = undated_file(gap.job, gap.flow)
    if file:
        text += f"Its file has no {{date}}, so each command needs its day's rows in {file}. "
    if saved is None:
        return text + "\n  ".join(["To make up for it:", *listed])
    text += "\n  ".join(["To make up for it:", listed[0], "...", listed[-1]])
    return text + f"\nAll {count} commands: {'cat' if file else 'sh'} {shlex.quote(str(saved))}"


def _spans(days: tuple[dt.date, ...]) -> str:
    spans = []
    for _, group in groupby(enumerate(days), lambda pair: pair[1].toordinal() - pair[0]):
        first, *others = (day for _, day in group)
        spans.append(f"{first} to {others[-1]}" if others else str(first))
    if len(spans) > MOST_SHOWN:
        return f"the first {days[0]} and the last {days[-1]}"
    return ", ".join(spans)


def show_deployments(
    jobs: Sequence[Job], next_runs: Mapping[str, dt.datetime], paused: Sequence[str]
) -> None:
    rows = [["Deployment", "Runs", "Next run"]]
    for job in jobs:
        for flow in deployed_flows():
            name = f"{flow}/{job.model}"
            due = f"{next_runs[name]:%a %Y-%m-%d %H:%M}" if name in next_runs else ""
            rows.append([name, _when(job, flow), "paused in Prefect" if name in paused else due])
    console().print(table(rows), soft_wrap=False)


def show_servers(prefect: str, tables: Mapping[str, str]) -> None:
    out = console()
    out.print(f"Prefect: {prefect}")
    for model, address in tables.items():
        out.print(f"MLflow:  {address}" + (f"  ({model})" if len(tables) > 1 else ""))
    out.print(
        "Ready. Start runs in Prefect and compare them in MLflow; Ctrl-C stops.", style="bold"
    )


def _when(job: Job, flow: str) -> str:
    cron = job.schedule(flow)
    return "when started" if cron is None else f"{cron} ({job.timezone(flow)})"
