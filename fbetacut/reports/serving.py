"""What `up` and `deploy` have set up."""

from collections.abc import Mapping, Sequence

from fbetacut.reports.terminal import console, table
from fbetacut.schemas.job import DEPLOYED, Job


def show_deployments(jobs: Sequence[Job], paused: Sequence[str]) -> None:
    rows = [[f"{flow}/{job.model}", _when(job, flow)] for job in jobs for flow in DEPLOYED]
    rows = [
        [name, f"paused in Prefect; else {when}" if name in paused else when] for name, when in rows
    ]
    console().print(table([["Deployment", "Runs"], *rows]), soft_wrap=False)


def show_servers(
    prefect: str, tables: Mapping[str, str], jobs: Sequence[Job], paused: Sequence[str]
) -> None:
    show_deployments(jobs, paused)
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
