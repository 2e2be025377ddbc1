"""Step one of the procedure: estimate η(x) = P(Y = 1 | x) from the labeled rows."""

from dataclasses import dataclass

import numpy as np

from fbetacut.core.arrays import Floats, Indices
from fbetacut.core.calibration import Sigmoid, fit_sigmoid
from fbetacut.core.contract import FeatureContract
from fbetacut.core.folds import Fold, make_folds
from fbetacut.core.learner import Learner, Scorer
from fbetacut.core.sample import Features, Sample


@dataclass(frozen=True)
class Eta:
    contract: FeatureContract
    scorer: Scorer
    calibrator: Sigmoid

    def predict(self, features: Features) -> Floats:
        return self.calibrator(self.log_odds(features))

    def log_odds(self, features: Features) -> Floats:
        return self.scorer.log_odds(features) if len(features) else np.empty(0)


@dataclass(frozen=True)
class OutOfFold:
    """Each labeled row's uncalibrated log-odds from a model that did not see it, or NaN."""

    sample: Sample
    folds: list[Fold]
    log_odds: Floats

    @property
    def rows(self) -> Indices:
        return np.flatnonzero(~np.isnan(self.log_odds))

    def calibrate(self, rows: Indices) -> Sigmoid:
        return fit_sigmoid(self.log_odds[rows], self.sample.labels[rows], self.sample.weights[rows])


@dataclass(frozen=True)
class FittedEta:
    eta: Eta
    out_of_fold: OutOfFold


def fit_eta(sample: Sample, learner: Learner, seed: int) -> FittedEta:
    """Fit on every row, and calibrate out of fold, since in-sample scores are overconfident."""
    folds = make_folds(sample, seed)
    scorer, log_odds = learner.fit(sample, folds, seed)
    out_of_fold = OutOfFold(sample, folds, log_odds)
    calibrator = out_of_fold.calibrate(out_of_fold.rows)
    return FittedEta(Eta(sample.features.contract, scorer, calibrator), out_of_fold)
