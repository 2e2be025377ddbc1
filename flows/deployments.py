"""A job's flows as Prefect deployments, named FLOW/MODEL."""

from typing import Any

from prefect import Flow
from prefect.client.schemas.schedules import CronSchedule
from prefect.deployments.runner import RunnerDeployment
from prefect.types.entrypoint import EntrypointType

from fbetacut import __version__
from fbetacut.flows.audit import audit
from fbetacut.flows.backtest import backtest
from fbetacut.flows.promote import promote
from fbetacut.flows.rethreshold import rethreshold
from fbetacut.flows.rollback import rollback
from fbetacut.flows.score import score
from fbetacut.flows.train import train
from fbetacut.schemas.job import DEPLOYED, Job
from fbetacut.stores.schedules import next_run

_FLOWS: dict[str, Flow[..., Any]] = {
    flow.name: flow for flow in (train, rethreshold, score, audit, backtest, promote, rollback)
}


def deployments(job: Job) -> list[RunnerDeployment]:
    return [
        RunnerDeployment.from_flow(
            _FLOWS[name],
            name=job.model,
            parameters=job.form(name),
            schedules=_schedules(job, name),
            concurrency_limit=1,
            version=__version__,
            # A file path would be relative to wherever this process was started.
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
        for name in DEPLOYED
    ]


def _schedules(job: Job, flow: str) -> list[Any]:
    if (cron := job.schedule(flow)) is None:
        return []
    next_run(job, flow)  # refuses a bad one
    return [CronSchedule(cron=cron, timezone=job.timezone(flow))]
