"""The steps of the method, as tasks. The method itself is in `core.procedure`."""

from dataclasses import replace
from functools import partial

import numpy as np

from fbetacut.core import learner_instead, procedure
from fbetacut.core.base import lightgbm  # noqa: F401 (a lacking library shows before any work)
from fbetacut.core.base.findings import Finding, counted
from fbetacut.core.evaluation import learning_curve
from fbetacut.core.learners.choice import choose_learner
from fbetacut.core.probability.eta import Eta, FittedEta
from fbetacut.core.result import Result
from fbetacut.core.sample import Sample
from fbetacut.core.segments import measure_by_segment
from fbetacut.core.settings import Limits
from fbetacut.core.text.encoder import Encoder
from fbetacut.core.text.encoder_files import load_encoder
from fbetacut.partitions.checkpoint import CheckpointedLearner
from fbetacut.partitions.pool import StoredScores
from fbetacut.partitions.workspace import Workspace
from fbetacut.registry.audited_misses import audited_misses
from fbetacut.registry.version_data import VersionData
from fbetacut.registry.versions import Version
from fbetacut.reports.train_wording import METHODS
from fbetacut.runtime.step import io_step, say, say_findings, step
from fbetacut.schemas.settings.flows import TrainSettings
from fbetacut.schemas.tables.contracts import contract_of_features
from fbetacut.tasks.data import ValidData


@io_step
def fetch_encoder(name: str) -> Encoder:
    say(f"Loading the text encoder {name}")
    return load_encoder(name)


@step
def fit_eta(sample: Sample, settings: TrainSettings, workspace: Workspace) -> FittedEta:
    say(f"Fitting on {len(sample):,} labeled rows, {sample.labels.sum():,} of them positive")
    on_reuse = partial(say, "Resumed: an earlier attempt had finished this fit")
    chosen = choose_learner(settings.learning, settings.text_encoder, settings.score_column)
    learner = CheckpointedLearner(chosen, workspace, on_reuse)
    return procedure.fit(sample, settings.learning, settings.seed, learner)


@step
def solve_threshold(
    fitted: FittedEta, data: ValidData, scores: StoredScores, settings: TrainSettings
) -> Result:
    say(f"Solving the threshold on {len(scores):,} pool rows")
    result = procedure.solve(
        fitted, data.screened, scores, settings.learning, settings.beta, settings.seed, data.limits
    )
    say_findings(advice := _on_encoder(result, settings))
    return replace(result, findings=data.findings + advice, has_weights=settings.weight is not None)


@step
def solve_again(
    eta: Eta, scores: StoredScores, beta: float, limits: Limits, has_weights: bool
) -> Result:
    say(f"Solving the threshold on {len(scores):,} pool rows")
    result = procedure.solve_again(eta, scores, beta, limits)
    return replace(result, findings=scores.findings, has_weights=has_weights)


@io_step
def allow_for_drift(result: Result, model: str, parent: Version | None = None) -> Result:
    """The audits' misses widen the intervals, as do those in the history of a kept η̂."""
    cut = result.cut
    misses = cut.misses if parent is None else VersionData.of(parent).misses
    misses = misses.with_audit(audited_misses(model, cut.beta))
    return replace(result, cut=replace(cut, misses=misses))


@step
def evaluate(result: Result, test: Sample | None) -> Result:
    result = measure_by_segment(procedure.evaluate(result, test))
    if result.measured:
        say(f"Measured {METHODS[result.measured.method]}")
    else:
        say(f"Not measured: {result.not_measured}")
    return result


@step
def try_learner(own: Result, test: Sample | None, settings: TrainSettings) -> Result:
    """Beside a user's own scores, on the table's other columns."""
    contract, _ = contract_of_features(own.trained.screened.sample.features.frame, settings)
    if not contract.features:
        return own
    say(f"Trying our learner on the {counted(len(contract.inputs), 'other column')}")
    learner, roles = choose_learner(settings.learning, settings.text_encoder), settings.roles
    result = learner_instead.try_learner(
        own, test, contract, learner, settings.learning, roles.values()
    )
    say_findings(result.findings[len(own.findings) :])
    return result


@step
def trace_learning_curve(result: Result, settings: TrainSettings) -> Result:
    if not settings.learning.curve:
        return result
    say("Fitting again on fewer labels, for the learning curve")
    refit = procedure.fitter(settings)
    curve = learning_curve.trace_learning_curve(
        result.trained.fitted, refit, settings.beta, settings.seed
    )
    if curve is None:
        say("No learning curve: half of the labels are too few to learn from")
    return replace(result, training=replace(result.trained, learning_curve=curve))


@step
def trace_rounds(result: Result, scores: StoredScores, settings: TrainSettings) -> Result:
    say("Fitting again without the latest rounds, to see what each has added")
    refit = procedure.fitter(settings)
    return procedure.with_rounds(result, scores, refit)


def _on_encoder(result: Result, settings: TrainSettings) -> list[Finding]:
    """It knows words that few labels cannot teach, but reads only a text's beginning."""
    features = result.trained.screened.sample.features
    lengths = [np.median([*map(len, features.texts(c.block))]) for c in features.contract.texts]
    has_room = result.cut.free_fscore < 0.9 and len(features) < 10_000
    if settings.text_encoder or not has_room or not any(0 < each < 600 for each in lengths):
        return []
    message = (
        "With short texts and few labels, a sentence encoder is worth trying, unless the texts "
        "are jargon. For English, pass --text-encoder Xenova/all-MiniLM-L6-v2."
    )
    return [Finding("note", message)]
