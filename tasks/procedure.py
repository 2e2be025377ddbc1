"""The steps of the method."""

from dataclasses import replace
from functools import partial

from fbetacut.core.base.findings import quoted
from fbetacut.core.cutting import cut
from fbetacut.core.cutting.cut import Cut
from fbetacut.core.cutting.team import Limits
from fbetacut.core.judging import evaluation, learning_curve
from fbetacut.core.judging.evaluation import Evaluation
from fbetacut.core.judging.learning_curve import LearningCurve
from fbetacut.core.model import eta
from fbetacut.core.model.eta import Eta, FittedEta
from fbetacut.core.model.sample import Sample
from fbetacut.core.model.scores import Scores
from fbetacut.core.screening.screen import Screened
from fbetacut.core.screening.weighting import weigh_like_pool
from fbetacut.reports.wording import METHODS
from fbetacut.schemas.settings import RecipeSettings, TrainSettings
from fbetacut.schemas.training import TrainingData
from fbetacut.stores.audited_misses import audited_misses
from fbetacut.stores.dossier import Dossier
from fbetacut.stores.registry import Version
from fbetacut.stores.work.kept_fit import KeptLearner
from fbetacut.stores.work.workspace import Workspace
from fbetacut.tasks.pool import StoredScores
from fbetacut.tasks.step import io_step, say, step


@step
def fit_eta(sample: Sample, settings: TrainSettings, workspace: Workspace) -> FittedEta:
    say(f"Fitting on {len(sample):,} labeled rows, {sample.labels.sum():,} of them positive")
    on_reuse = partial(say, "Resumed: an earlier attempt had finished this fit")
    learner = KeptLearner(settings.learning.learner(), workspace, on_reuse)
    return eta.fit_eta(sample, learner, settings.seed, settings.learning.calibrate)


@step
def correct_shift(
    fitted: FittedEta, screened: Screened, scores: StoredScores, settings: TrainSettings
) -> FittedEta:
    fitted = eta.correct_shift(fitted, settings.learning.shift, scores)
    return weigh_like_pool(fitted, screened.mismatch, scores.glimpse(fitted.eta))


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
    misses = solved.misses if parent is None else Dossier.of(parent).misses
    return replace(solved, misses=misses.with_audit(audited_misses(model, solved.beta)))


@step
def evaluate(fitted: FittedEta, solved: Cut, data: TrainingData) -> Evaluation:
    result = evaluation.evaluate(fitted, solved, data.test)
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
    return eta.fit_eta(sample, learning.learner(), settings.seed, learning.calibrate)
