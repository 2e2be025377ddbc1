"""The commands that put jobs on a schedule and into the Prefect UI."""

import datetime as dt
import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from fbetacut.cli.flags import UseMyServers
from fbetacut.cli.output import note, show_run_log, warn, working
from fbetacut.cli.session import ignore_users_servers
from fbetacut.cli.support import warn_of_cloud
from fbetacut.conf import DEMO_JOB
from fbetacut.errors import InputError
from fbetacut.io.atomic import replacing
from fbetacut.io.home import DEPLOYED_FROM, MLFLOW_PORT, PREFECT_PORT, Home
from fbetacut.io.job_file import read_job
from fbetacut.io.secrets import redact
from fbetacut.registry.addresses import check_addresses
from fbetacut.reports.schedules import MOST_SHOWN, gap_text, script, show_deployments, show_servers
from fbetacut.runtime.durability import is_server, record_would_be_lost, records_in_home
from fbetacut.runtime.importing import import_quickly
from fbetacut.runtime.servers import temporary
from fbetacut.runtime.servers.embedded import embedded_servers
from fbetacut.runtime.webhook import notify
from fbetacut.schemas.settings.confinement import environment_of
from fbetacut.schemas.settings.flow_table import deployed_flows
from fbetacut.schemas.settings.flows import ModelSettings, ScoreSettings
from fbetacut.schemas.settings.job import Job

Configs = Annotated[
    list[Path] | None,
    typer.Option("--config", metavar="JOB.yaml", help="A job file. Repeat it for more jobs."),
]


def _port(server: str) -> Any:
    return typer.Option(metavar="P", min=0, max=65535, help=f"{server}'s port; 0 takes a free one.")


def up(
    configs: Configs = None,
    prefect_port: Annotated[int, _port("Prefect")] = PREFECT_PORT,
    mlflow_port: Annotated[int, _port("MLflow")] = MLFLOW_PORT,
    use_my_servers: UseMyServers = False,
) -> None:
    """Serve both UIs and run the jobs, or the demo, on their schedules, until Ctrl-C."""
    home = Home.find()
    jobs = _read_jobs(configs) if configs else [_demo_job(home)]
    if embedded_only := not (configs or use_my_servers):
        ignore_users_servers()
    ports = {}
    warn_of_cloud(api_url := None if embedded_only else temporary.users_api_url())
    if not api_url:
        ports["prefect"] = prefect_port
    if not os.environ.get("MLFLOW_TRACKING_URI"):
        ports["mlflow"] = mlflow_port
    os.environ["FBETACUT_HOME"] = str(home.create().path)  # for the runs, wherever they start
    os.environ.update(environment_of(jobs))

    earlier = {name: home.ui_address(name) for name in ports}
    note(f"Starting, on the stores in {home.path}" if ports else "Joining your servers")
    with suppress(KeyboardInterrupt), embedded_servers(home, ports) as servers:
        with working():
            deployments = _deployments(jobs)
            servers.wait_until_ready()
            from fbetacut.registry.runs import table_url
            from fbetacut.runtime.dead_runs import close_served
            from fbetacut.runtime.links import move_links
            from fbetacut.runtime.prefect_client import check_reachable
            from fbetacut.runtime.serving import serve

            check_reachable()
            close_served(is_own_server="prefect" in ports)
            move_links(earlier, {name: home.ui_address(name) for name in ports})
            tables = {job.model: table_url(job.model) for job in jobs}
        address = redact(temporary.ui_address())

        def show(paused: list[str]) -> None:
            _show_deployments(jobs, paused)
            show_servers(address, tables)

        serve(deployments, servers.children, show, partial(report_gaps, jobs, home))
    note("Stopped.")


def deploy(
    configs: Configs,
    work_pool: Annotated[str, typer.Option(metavar="NAME", help="A work pool of your server.")],
) -> None:
    """Hand the jobs to a Prefect work pool, whose workers have fbetacut installed."""
    jobs, home = _read_jobs(configs or []), Home.find()
    check_addresses()
    unplaced = [job for job in jobs if _records_in_home(job)]
    if unplaced and is_server(os.environ.get("MLFLOW_TRACKING_URI")):
        raise record_would_be_lost(unplaced[0].source)
    warn_of_cloud(api_url := temporary.users_api_url())
    if not api_url:
        if (address := home.running_server("prefect")) is None:
            raise InputError("A work pool needs a running Prefect server. Set PREFECT_API_URL.")
        os.environ.update(temporary.embedded_environment(home, address))
    with working():
        deployments = _deployments(jobs)
        from fbetacut.runtime import serving
        from fbetacut.runtime.prefect_client import check_reachable

        check_reachable()
        env = environment_of(jobs) | {DEPLOYED_FROM: str(home.path)}
        paused = serving.deploy(deployments, work_pool, env)
    if not os.environ.get("MLFLOW_TRACKING_URI"):
        home.create()  # by which a worker tells that it is on this machine
    _show_deployments(jobs, paused)
    if unplaced:
        note(f"Workers with no FBETACUT_HOME of their own keep decisions in {home.path}.")
    note("Next: start a worker of that pool, with MLFLOW_TRACKING_URI set.")


def _records_in_home(job: Job) -> bool:
    settings = job.settings(ScoreSettings, file="any", out="any")
    return bool(settings.id) and records_in_home(settings)


def _deployments(jobs: list[Job]) -> list[Any]:
    deployments = import_quickly("fbetacut.runtime.deployments").deployments
    show_run_log()
    return [deployment for job in jobs for deployment in deployments(job)]


def _show_deployments(jobs: list[Job], paused: list[str]) -> None:
    from fbetacut.runtime.schedules import next_runs

    show_deployments(jobs, next_runs(jobs), paused)


def report_gaps(jobs: Sequence[Job], home: Home, since: dt.datetime | None) -> None:
    """Tell a person of the days that the schedules missed."""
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


def _read_jobs(paths: list[Path]) -> list[Job]:
    """Checked whole, before anything is started."""
    jobs = [read_job(path) for path in paths]
    for job in jobs:
        for flow in deployed_flows():
            job.form(flow)
    for model, count in Counter(job.model for job in jobs).items():
        if count > 1:
            raise InputError(f"{count} job files are for the model {model!r}. Give each its own.")
    return jobs


def _demo_job(home: Home) -> Job:
    job = read_job(DEMO_JOB)
    score = {"file": job.values["pool"], "out": str(home.path / "demo-scores.csv")}
    # The job's own folder is part of the installed package.
    return replace(job, values={**job.values, "score": score, "confine": [str(home.path)]})
