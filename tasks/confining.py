"""Hold a run that was started from Prefect to what its job allows."""

import json
import os

from prefect.client.orchestration import get_client
from prefect.client.schemas.objects import FlowRun

from fbetacut.errors import InputError
from fbetacut.schemas.confinement import CONFINEMENT_ENV, Confinement
from fbetacut.schemas.section import Section
from fbetacut.stores.paths import real_paths


def hold_to_job(flow: str, run: FlowRun, settings: Section) -> None:
    if confinement := confinement_of(run):
        confinement.check(flow, settings, real_paths, run.expected_start_time)


def confinement_of(run: FlowRun) -> Confinement | None:
    """None for a command, whose user can read and write for themselves whatever it can."""
    if not (run.deployment_id and (confined := os.environ.get(CONFINEMENT_ENV))):
        return None
    with get_client(sync_client=True) as client:
        name = client.read_deployment(run.deployment_id).name
    if name not in (jobs := json.loads(confined)):
        raise InputError(f"No job here is called {name!r}. Deploy it again.")
    return Confinement.model_validate(jobs[name])
