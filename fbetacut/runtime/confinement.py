"""Hold a run that was started from Prefect to what its job allows."""

import datetime as dt
import json
import os
from collections.abc import Sequence
from pathlib import Path

from prefect.client.orchestration import get_client
from prefect.client.schemas.objects import FlowRun

from fbetacut.core.base.section import S
from fbetacut.errors import InputError
from fbetacut.io.home import STORES, Home
from fbetacut.io.storage.overwriting import lands_in, real_paths
from fbetacut.io.storage.paths import anchor, without_climbs
from fbetacut.schemas.settings.confinement import CONFINEMENT_ENV, Confinement
from fbetacut.schemas.settings.locations import Places
from fbetacut.schemas.settings.markers import path_settings


def confine_run(flow: str, run: FlowRun, settings: S) -> S:
    if (job := confinement_of(run)) is None:
        return settings
    return confine(job, flow, settings, [*_jobs().values()], run.expected_start_time)


def confine(
    job: Confinement,
    flow: str,
    settings: S,
    neighbours: Sequence[Confinement] = (),
    due: dt.datetime | None = None,
) -> S:
    """The settings to run with. A form's paths are relative to the job file, as its own are."""
    if job.file:
        folder, own = Path(job.file).parent, job.paths()
        paths = {name: getattr(settings, name) for name in path_settings(type(settings))}
        # The job's own paths may hold `..`, and the form is filled in with them.
        changed = {
            n: without_climbs(anchor(p, folder)) for n, p in paths.items() if p and p not in own
        }
        settings = settings.model_copy(update=changed)
    places = Places(real_paths, lands_in, Home.find().path, STORES)
    job.check(flow, settings, places, neighbours, due)
    return settings


def confinement_of(run: FlowRun) -> Confinement | None:
    """None for a command, whose user can read and write for themselves whatever it can."""
    if not (run.deployment_id and (jobs := _jobs())):
        return None
    with get_client(sync_client=True) as client:
        name = client.read_deployment(run.deployment_id).name
    if name not in jobs:
        raise InputError(f"No job here is called {name!r}. Deploy it again.")
    return jobs[name]


def _jobs() -> dict[str, Confinement]:
    stored = json.loads(os.environ.get(CONFINEMENT_ENV) or "{}")
    return {name: Confinement.model_validate(job) for name, job in stored.items()}
