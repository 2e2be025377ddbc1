"""A job's flows as Prefect deployments, named FLOW/MODEL."""

from importlib import import_module
from typing import Any

from prefect import Flow
from prefect.client.schemas.schedules import CronSchedule
from prefect.deployments.runner import RunnerDeployment
from prefect.types.entrypoint import EntrypointType

from fbetacut import __version__
from fbetacut.runtime.run_form import without_default_sections
from fbetacut.runtime.schedules import next_run
from fbetacut.schemas.settings.flow_table import deployed_flows, module_of
from fbetacut.schemas.settings.job import Job


def load_flow(name: str) -> Flow[..., Any]:
    return getattr(import_module(module_of(name)), name)


def deployments(job: Job) -> list[RunnerDeployment]:
    return [
        RunnerDeployment.from_flow(
            load_flow(name),
            name=job.model,
            parameters=without_default_sections(name, job.form(name)),
            schedules=_schedules(job, name),
            concurrency_limit=1,
            version=__version__,
            # A file path would be relative to wherever this process was started.
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
        for name in deployed_flows()
    ]


def _schedules(job: Job, flow: str) -> list[Any]:
    if (cron := job.schedule(flow)) is None:
        return []
    next_run(job, flow)  # refuses a bad one
    return [CronSchedule(cron=cron, timezone=job.timezone(flow))]
