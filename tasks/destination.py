"""Settle where a run may write, before it does any work."""

from prefect.context import FlowRunContext

from fbetacut.schemas.job_paths import COMMANDS_JOB, JobPaths
from fbetacut.schemas.settings import ScoreSettings
from fbetacut.stores.output import Destination
from fbetacut.stores.registry import Version
from fbetacut.stores.saved_model import SavedModel
from fbetacut.stores.training_paths import training_paths
from fbetacut.tasks.confining import confinement_of
from fbetacut.tasks.step import io_step, run_time


@io_step
def check_destination(
    settings: ScoreSettings, version: Version, model: SavedModel, is_trial: bool
) -> Destination:
    destination = Destination(settings, run_time(settings).date(), is_trial)
    destination.check(job_paths() + training_paths(version), settings.id or model.roles.get("id"))
    return destination


def job_paths() -> JobPaths:
    """Of the job that is served, or else of the command's --config."""
    context = FlowRunContext.get()
    if context and context.flow_run and (served := confinement_of(context.flow_run)):
        return JobPaths.of(served.forms)
    return COMMANDS_JOB.get()
