"""Step one of the procedure: estimate η(x) = P(Y = 1 | x) from the labeled rows."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logit

from fbetacut.core.base.arrays import Floats, Indices
from fbetacut.core.features.contract import FeatureContract
from fbetacut.core.features.encoded import Features
from fbetacut.core.folds import Fold, make_folds
from fbetacut.core.learners.protocols import Learner, Scorer
from fbetacut.core.probability.calibration import IDENTITY, Basis, Sigmoid, fit_sigmoid
from fbetacut.core.probability.scores import Scores, ScoresInMemory, scores_of
from fbetacut.core.probability.shift import estimate_class_rate, recency
from fbetacut.core.sample import Pool, Sample
from fbetacut.core.settings import Learning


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
class LikePool:
    """With `weights`, labeled rows that are unlike the pool stand for it.

    `unknown` is why even they cannot tell its F-score. `other_odds` is the log of the factor by
    which the pool's odds would differ, under another reading of the data that fits as well.
    """

    weights: Floats
    unknown: str | None = None
    other_odds: float = 0.0


@dataclass(frozen=True)
class OutOfFold:
    """Each labeled row's uncalibrated log-odds from a model that did not see it, or NaN.

    `prior_change` is the log of the factor by which the weights of `sample`'s positives were
    scaled to reach the pool's class rate.
    """

    sample: Sample
    folds: list[Fold]
    log_odds: Floats
    calibrated: bool = True
    recent: bool = False
    prior_change: float = 0.0
    like_pool: LikePool | None = None

    @property
    def as_pool(self) -> Sample:
        """The sample with the weights to measure by."""
        return self.sample.weighted(self.like_pool.weights) if self.like_pool else self.sample

    @property
    def rows(self) -> Indices:
        return np.flatnonzero(~np.isnan(self.log_odds))

    def weights(self, rows: Indices) -> Floats:
        """How much each of these rows says about the pool."""
        weights = self.sample.weights[rows]
        if not self.recent or self.sample.times is None:
            return weights
        # Scaled to as many equal rows as would be as much evidence.
        fading = recency(self.sample.times[rows])
        return weights * fading * fading.sum() / (fading @ fading)

    def as_scores(self, count: int) -> ScoresInMemory:
        """The held-out rows without their labels, weighing as much as `count` rows of a pool.

        Every row at a fraction of its weight has the mean of a random draw, without its noise.
        """
        weights = self.weights(rows := self.rows)
        return ScoresInMemory(self.log_odds[rows], weights * count / weights.sum())

    def calibrate(self, rows: Indices) -> Sigmoid:
        if not self.calibrated:
            return IDENTITY.shifted(self.prior_change)
        sample = self.sample
        labels, weights = sample.labels[rows], self.weights(rows) * sample.labeling.by_chance(rows)
        if self.prior_change:
            # Fitting at the labels' own rate and shifting afterwards gets more out of them.
            weights = weights * np.exp(-self.prior_change * labels)
            weights /= weights.mean()
        groups = sample.groups_of(rows)
        return fit_sigmoid(self.log_odds[rows], labels, weights, groups).shifted(self.prior_change)

    def class_rate(self) -> float:
        """The share of positives among the rows that calibrate the model."""
        return float(np.average(self.sample.labels[self.rows], weights=self.weights(self.rows)))

    def at_class_rate(self, rate: float) -> "OutOfFold":
        """Reweighted, so that calibration, top-up and evaluation all speak of that rate."""
        change = float(logit(rate) - logit(self.class_rate()))
        weights = self.sample.weights * np.exp(change * self.sample.labels)
        sample = self.sample.weighted(weights / weights.mean())
        return replace(self, sample=sample, prior_change=self.prior_change + change)


@dataclass(frozen=True)
class FittedEta:
    eta: Eta
    out_of_fold: OutOfFold

    @property
    def held_out_scores(self) -> Floats:
        """Calibrated, and NaN for a row that no fold held out."""
        return self.eta.calibrator(self.out_of_fold.log_odds)


def fit_eta(sample: Sample, learner: Learner, seed: int, calibrate: bool = True) -> FittedEta:
    """Fit on every row, and calibrate out of fold, since in-sample scores are overconfident."""
    folds = make_folds(sample, seed)
    scorer, log_odds = learner.fit(sample, folds, seed)
    out_of_fold = OutOfFold(sample, folds, log_odds, calibrate)
    calibrator = out_of_fold.calibrate(out_of_fold.rows)
    return FittedEta(Eta(sample.features.contract, scorer, calibrator), out_of_fold)


def correct_shift(fitted: FittedEta, learning: Learning, pool: Pool | Scores) -> FittedEta:
    """Calibrate the same model again, for the way in which the pool differs from the labels."""
    timed = fitted.out_of_fold.sample.runs_forward
    if learning.calibrate_on == "recent" and timed and fitted.out_of_fold.calibrated:
        fitted = _recalibrate(fitted.eta, replace(fitted.out_of_fold, recent=True), "recent_labels")
    eta, out_of_fold = fitted.eta, fitted.out_of_fold
    if (rate := learning.class_rate) is not None:
        return _recalibrate(eta, out_of_fold.at_class_rate(rate), "known_rate", float(rate))
    if learning.prior_correction:
        scores = scores_of(pool, eta.scorer)
        rate = estimate_class_rate(scores, eta.calibrator, out_of_fold.class_rate())
        return _recalibrate(eta, out_of_fold.at_class_rate(rate), "estimated_rate", rate)
    return fitted


def follow_class_rate(eta: Eta, scores: Scores) -> Eta:
    """A class rate that was estimated on one pool is estimated again on the next."""
    calibrator = eta.calibrator
    if calibrator.basis != "estimated_rate" or (before := calibrator.class_rate) is None:
        return eta
    rate = estimate_class_rate(scores, calibrator, before)
    shifted = calibrator.shifted(float(logit(rate) - logit(before)))
    return replace(eta, calibrator=replace(shifted, class_rate=rate))


def _recalibrate(
    eta: Eta, out_of_fold: OutOfFold, basis: Basis, class_rate: float | None = None
) -> FittedEta:
    calibrator = replace(
        out_of_fold.calibrate(out_of_fold.rows),
        basis=basis if out_of_fold.calibrated else "nothing",
        class_rate=class_rate,
    )
    return FittedEta(replace(eta, calibrator=calibrator), out_of_fold)
