"""The steps of the method."""

from fbetacut.core import cut, eta, evaluation
from fbetacut.core.blend import BlendLearner
from fbetacut.core.cut import Cut
from fbetacut.core.eta import Eta, FittedEta, OutOfFold
from fbetacut.core.evaluation import Evaluation
from fbetacut.core.sample import Pool, Sample
from fbetacut.reports.wording import METHODS
from fbetacut.schemas.settings import TrainSettings
from fbetacut.tasks.step import say, step


@step
def fit_eta(sample: Sample, settings: TrainSettings) -> FittedEta:
    say(f"Fitting on {len(sample):,} labeled rows, {sample.labels.sum():,} of them positive")
    return eta.fit_eta(sample, BlendLearner(settings.learning.threads), settings.seed)


@step
def solve_threshold(
    model: Eta, pool: Pool, beta: float, seed: int = 0, top_up: OutOfFold | None = None
) -> Cut:
    say(f"Solving the threshold on {len(pool):,} pool rows")
    return cut.solve_cut(model, pool, beta, seed, top_up)


@step
def evaluate(fitted: FittedEta, solved: Cut, test: Sample | None) -> Evaluation:
    result = evaluation.evaluate(fitted, solved, test)
    say(f"Measured {METHODS[result.method]}")
    return result
