"""One training run in memory, with the steps of the train flow."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.accuracy.cells import Cell, Record, fscore
from benchmarks.accuracy.ours import fit, scored_pool
from fbetacut.core import procedure
from fbetacut.core.features.encoded import Features
from fbetacut.core.gate.contest import Candidate, Champion
from fbetacut.core.gate.training_rows import TrainingRows
from fbetacut.core.learners.blend import BlendLearner
from fbetacut.core.monitoring.drift import compare_with_training
from fbetacut.core.probability.eta import fit_eta
from fbetacut.core.settings import Learning, PoolCheck
from fbetacut.core.threshold.cut import Cut


@dataclass(frozen=True)
class Trained:
    """`warnings` counts what the pool check had to say."""

    candidate: Candidate
    cut: Cut
    warnings: int

    def scores(self, rows: pd.DataFrame) -> np.ndarray:
        """η̂ of these rows."""
        eta = self.candidate.fitted.eta
        return eta.predict(Features(rows, eta.contract))

    def real_fscore(self, rows: pd.DataFrame, truth: np.ndarray) -> float:
        """On rows whose labels the run never saw."""
        return fscore(truth, self.scores(rows) > self.cut.threshold)

    def claims(self) -> Record:
        """A figure that the run would not report is None."""
        found = self.candidate.evaluation
        return {
            "forecast": self.cut.expected_fscore,
            "forecast_interval": self.cut.forecast.fscore_interval,
            "measured": None if found.unknown else found.measured.fscore,
            "measured_interval": None if found.unknown else found.intervals["fscore"],
            "warnings": self.warnings,
        }

    def as_champion(self) -> Champion:
        """As the gate of a later run meets it."""
        fitted, share = self.candidate.fitted, self.cut.pool_flagged / self.cut.pool_rows
        return Champion(
            fitted.eta, TrainingRows.of(fitted, {}), {}, None, self.cut.threshold, share
        )


def train(cell: Cell, times: np.ndarray | None = None) -> Trained:
    """Raises InputError where the run would be refused."""
    fitted, screened = fit(cell, times)
    scored, limits = scored_pool(fitted, cell), PoolCheck()
    result = procedure.solve(fitted, screened, scored, Learning(), 1.0, cell.split)
    pool = procedure.profile_pool(result.eta, scored)
    training = procedure.profile_training(result, pool, limits)
    findings = compare_with_training(training, pool, result.cut.threshold, limits)
    refit = partial(fit_eta, learner=BlendLearner(1), seed=cell.split)
    return Trained(procedure.evaluate(result).as_candidate(refit), result.cut, len(findings))
