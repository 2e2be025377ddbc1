"""Settle where a run may write, before it does any work."""

from prefect.context import FlowRunContext

from fbetacut.decisions.batch import ScoredBatch
from fbetacut.decisions.listing import listed
from fbetacut.decisions.output import Destination
from fbetacut.partitions.source import Source
from fbetacut.registry.saved_model import SavedModel
from fbetacut.registry.training_paths import training_paths
from fbetacut.registry.versions import Version
from fbetacut.runtime.confinement import confinement_of
from fbetacut.runtime.step import io_step, run_time
from fbetacut.schemas.settings.flows import ScoreSettings
from fbetacut.schemas.settings.job import COMMANDS_JOB, JobPaths


@io_step
def check_destination(
    settings: ScoreSettings, version: Version, model: SavedModel, is_trial: bool
) -> Destination:
    inputs = 0 if model.background is None else len(model.rule.eta.contract.inputs)
    reasons = min(settings.reasons, inputs)
    destination = Destination(settings, run_time(settings).date(), is_trial, reasons)
    destination.check(job_paths() + training_paths(version), settings.id or model.roles.get("id"))
    return destination


@io_step
def check_id_column(destination: Destination, source: Source, model: SavedModel) -> None:
    """A database table needs one only if the input has it."""
    name = destination.settings.id or model.roles.get("id")
    chunks = (chunk for partition in source.partitions for chunk in partition.chunks())
    if name and (first := next(chunks, None)) and name in first.calling([name]).frame:
        destination.check_tables(name, has_ids=True)


@io_step
def try_writing(decided: ScoredBatch, destination: Destination) -> None:
    """Before any alert is spent or recorded."""
    destination.try_out(listed(decided.rows, destination.settings), decided.rejects())


def job_paths() -> JobPaths:
    """Of the job that is served, or else of the command's --config."""
    context = FlowRunContext.get()
    if context and context.flow_run and (served := confinement_of(context.flow_run)):
        return JobPaths.of(served.forms)
    return COMMANDS_JOB.get()
