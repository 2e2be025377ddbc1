"""What `up` and `deploy` have set up."""

import datetime as dt
from collections.abc import Mapping, Sequence

from fbetacut.reports.terminal import console, table
from fbetacut.schemas.job import DEPLOYED, Job


def show_deployments(
    jobs: Sequence[Job], next_runs: Mapping[str, dt.datetime], paused: Sequence[str]
) -> None:
    rows = [["Deployment", "Runs", "Next run"]]
    for job in jobs:
        for flow in DEPLOYED:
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
