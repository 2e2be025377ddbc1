"""Weigh the blend's members, and the stretches of its scale, by out-of-fold log-odds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from fbetacut.core.base.arrays import Floats, Indices
from fbetacut.core.folds import Fold, has_both_classes
from fbetacut.core.sample import Sample

# Hundreds of labels barely move the shares from equal; thousands can silence a member.
_PULL_TO_EQUAL = 30.0
_PULL_TO_STRAIGHT = 10.0
# In log-odds, around where cuts fall whatever the class rate.
_KNOTS = (-4.0, -3.0, -2.0, -1.0, 0.0, 1.0, 2.0)


@dataclass(frozen=True)
class Bend:
    """A rising broken line through log-odds, for what a sigmoid alone cannot calibrate."""

    knots: list[float]
    slopes: list[float]

    def __call__(self, log_odds: Floats) -> Floats:
        turns = zip(self.knots, np.diff(self.slopes), strict=True)
        bends = (turn * np.maximum(log_odds - knot, 0) for knot, turn in turns)
        return sum(bends, self.slopes[0] * log_odds)


STRAIGHT = Bend([], [1.0])


def fit_bend(log_odds: Floats, sample: Sample, folds: Sequence[Fold]) -> tuple[Bend, Floats]:
    """The bend, and the bent out-of-fold log-odds. Its stretches are stacked as members are."""
    stretches = np.clip(log_odds[:, None], [-np.inf, *_KNOTS], [*_KNOTS, np.inf]) - [0, *_KNOTS]
    # Centred, or the folds' slightly different slopes would shift their scores against each other.
    centre = np.nanmean(stretches, axis=0)
    shares, bent = stack(stretches - centre, sample, folds, _PULL_TO_STRAIGHT)
    slopes = shares * len(shares)
    return Bend(list(_KNOTS), slopes.tolist()), bent * len(shares) + centre @ slopes


def stack(
    held_out: Floats, sample: Sample, folds: Sequence[Fold], pull: float = _PULL_TO_EQUAL
) -> tuple[Floats, Floats]:
    """The members' shares, and the blend's out-of-fold log-odds. `held_out` is rows × members.

    Each fold is blended with shares from its training rows, so its own labels have no say.
    """
    scored = ~np.isnan(held_out[:, 0])
    blended = np.full(len(sample), np.nan)
    for fold in folds:
        shares = _fit_shares(held_out, sample, fold.train[scored[fold.train]], pull)
        blended[fold.test] = held_out[fold.test] @ shares
    return _fit_shares(held_out, sample, np.flatnonzero(scored), pull), blended


def _fit_shares(held_out: Floats, sample: Sample, rows: Indices, pull: float) -> Floats:
    """Logistic regression with positive coefficients, penalised for their spread only."""
    labels, weights = sample.labels[rows], sample.weights[rows]
    members = held_out.shape[1]
    equal = np.full(members, 1 / members)
    if not has_both_classes(labels[weights > 0]):
        return equal
    centre = held_out[rows].mean(axis=0)
    design = np.column_stack([held_out[rows] - centre, np.ones(len(rows))])

    def loss(parameters: Floats) -> tuple[float, Floats]:
        margins = design @ parameters
        spread = np.append(parameters[:-1] - parameters[:-1].mean(), 0)
        misfit = weights @ (np.logaddexp(0, margins) - labels * margins)
        slope = design.T @ (weights * (expit(margins) - labels))
        return misfit + pull * (spread @ spread) / 2, slope + pull * spread

    bounds = [*[(1e-6, None)] * members, (None, None)]
    best = minimize(loss, np.append(equal, centre.mean()), jac=True, bounds=bounds).x[:-1]
    return best / best.sum()
