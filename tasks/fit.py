"""The steps of the method."""

from dataclasses import replace
from functools import partial

from fbetacut.core.base.findings import quoted
from fbetacut.core.evaluation import held_out, learning_curve
from fbetacut.core.evaluation.held_out import Evaluation
from fbetacut.core.evaluation.learning_curve import LearningCurve
from fbetacut.core.learners.choice import choose_learner
from fbetacut.core.probability import eta
from fbetacut.core.probability.eta import Eta, FittedEta
from fbetacut.core.probability.scores import Scores
from fbetacut.core.sample import Sample
from fbetacut.core.screening.screen import Screened
from fbetacut.core.screening.weighting import weigh_like_pool
from fbetacut.core.settings import Limits
from fbetacut.core.threshold import cut
from fbetacut.core.threshold.cut import Cut
from fbetacut.partitions.checkpoint import KeptLearner
from fbetacut.partitions.pool import StoredScores
from fbetacut.partitions.workspace import Workspace
from fbetacut.registry.audited_misses import audited_misses
from fbetacut.registry.version_data import VersionData
from fbetacut.registry.versions import Version
from fbetacut.reports.wording import METHODS
from fbetacut.runtime.step import io_step, say, step
from fbetacut.schemas.settings.flows import RecipeSettings, TrainSettings
from fbetacut.schemas.tables.training import TrainingData


@step
def fit_eta(sample: Sample, settings: TrainSettings, workspace: Workspace) -> FittedEta:
    say(f"Fitting on {len(sample):,} labeled rows, {sample.labels.sum():,} of them positive")
    on_reuse = partial(say, "Resumed: an earlier attempt had finished this fit")
    learner = KeptLearner(choose_learner(settings.learning), workspace, on_reuse)
    return eta.fit_eta(sample, learner, settings.seed, settings.learning.calibrate)


@step
def correct_shift(
    fitted: FittedEta, screened: Screened, scores: StoredScores, settings: TrainSettings
) -> FittedEta:
    fitted = eta.correct_shift(fitted, settings.learning, scores)
    return weigh_like_pool(fitted, screened.mismatch, scores.subsample(fitted.eta))


@step
def follow_class_rate(model: Eta, scores: Scores) -> Eta:
    return eta.follow_class_rate(model, scores)


@step
def solve_threshold(
    fitted: FittedEta, scores: Scores, limits: Limits, settings: TrainSettings
) -> Cut:
    say(f"Solving the threshold on {len(scores):,} pool rows")
    top_up = fitted.out_of_fold
    solved = cut.solve_cut(fitted.eta, scores, settings.beta, settings.seed, top_up, limits)
    return cut.allow_for_misses(solved, fitted.out_of_fold)


@step
def solve_again(model: Eta, scores: Scores, beta: float, limits: Limits) -> Cut:
    """For a stored η̂, which has no labeled rows to top a small pool up with."""
    say(f"Solving the threshold on {len(scores):,} pool rows")
    return cut.solve_cut(model, scores, beta, 0, None, limits)


@io_step
def allow_for_drift(solved: Cut, model: str, parent: Version | None = None) -> Cut:
    """The audits' misses widen the intervals, as do those in the history of a kept η̂."""
    misses = solved.misses if parent is None else VersionData.of(parent).misses
    return replace(solved, misses=misses.with_audit(audited_misses(model, solved.beta)))


@step
def evaluate(fitted: FittedEta, solved: Cut, data: TrainingData) -> Evaluation:
    result = held_out.evaluate(fitted, solved, data.test)
    if (leaks := data.screened.leaks) and data.test is None:
        result = replace(result, unknown=f"Column {quoted(leaks)} gives the label away.")
    say(
        f"Not measured: {result.unknown}"
        if result.unknown
        else f"Measured {METHODS[result.method]}"
    )
    return result


@step
def trace_learning_curve(fitted: FittedEta, settings: TrainSettings) -> LearningCurve | None:
    if not settings.learning.curve:
        return None
    say("Fitting again on fewer labels, for the learning curve")
    curve = learning_curve.trace_learning_curve(
        fitted, lambda part: fit_recipe(part, settings), settings.beta, settings.seed
    )
    if curve is None:
        say("No learning curve: half of the labels are too few to learn from")
    return curve


def fit_recipe(sample: Sample, settings: RecipeSettings) -> FittedEta:
    learning = settings.learning
    return eta.fit_eta(sample, choose_learner(learning), settings.seed, learning.calibrate)
