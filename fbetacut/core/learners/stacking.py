"""Weigh the blend's members, and the stretches of its scale, by out-of-fold log-odds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import scipy
from scipy.special import expit

from fbetacut.core.base.arrays import Flags, Floats, Indices
from fbetacut.core.folds import Fold, has_both_classes
from fbetacut.core.sample import Sample

# Hundreds of labels barely move the shares from equal; thousands can silence a member.
_PULL_TO_EQUAL = 30.0
_PULL_TO_STRAIGHT = 10.0
# In log-odds, around where cuts fall whatever the class rate.
_KNOTS = (-4.0, -3.0, -2.0, -1.0, 0.0, 1.0, 2.0)
_ROWS_AT_ONCE = 16_384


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
    # Centred, or the folds' slightly different slopes would shift their scores against each other.
    column = log_odds[:, None]
    centre = _stretches(column, 0.0).mean(axis=0, where=~np.isnan(column))
    shares, bent = stack(
        column, sample, folds, _PULL_TO_STRAIGHT, partial(_stretches, centre=centre)
    )
    slopes = shares * len(shares)
    return Bend(list(_KNOTS), slopes.tolist()), bent * len(shares) + centre @ slopes


def _stretches(log_odds: Floats, centre: Floats | float) -> Floats:
    stretches = np.clip(log_odds, [-np.inf, *_KNOTS], [*_KNOTS, np.inf])
    stretches -= [0, *_KNOTS]
    stretches -= centre
    return stretches


def stack(
    held_out: Floats,
    sample: Sample,
    folds: Sequence[Fold],
    pull: float = _PULL_TO_EQUAL,
    expand: Callable[[Floats], Floats] = np.asarray,
) -> tuple[Floats, Floats]:
    """The members' shares, and the blend's out-of-fold log-odds. `held_out` is rows × members, or
    `expand` makes that of some of its rows.

    Each fold is blended with shares from its training rows, so its own labels have no say.
    """
    scored = ~np.isnan(held_out[:, 0])

    def shares_from(rows: Indices) -> Floats:
        design = np.ones((len(rows), expand(held_out[:0]).shape[1] + 1))
        for first in range(0, len(rows), _ROWS_AT_ONCE):
            some = slice(first, first + _ROWS_AT_ONCE)
            design[some, :-1] = expand(held_out[rows[some]])
        return _fit_shares(design, sample.labels[rows], sample.weights[rows], pull)

    blended = np.full(len(sample), np.nan)
    for fold in folds:
        shares = shares_from(fold.train[scored[fold.train]])
        blended[fold.test] = expand(held_out[fold.test]) @ shares
    return shares_from(np.flatnonzero(scored)), blended


def _fit_shares(design: Floats, labels: Flags, weights: Floats, pull: float) -> Floats:
    """Logistic regression with positive coefficients, penalised for their spread only.

    `design` has a column for each member, which is centred in place, and one of ones.
    """
    members = design.shape[1] - 1
    equal = np.full(members, 1 / members)
    if not has_both_classes(labels[weights > 0]):
        return equal
    centre = design[:, :-1].mean(axis=0)
    design[:, :-1] -= centre

    def loss(parameters: Floats) -> tuple[float, Floats]:
        margins = design @ parameters
        spread = np.append(parameters[:-1] - parameters[:-1].mean(), 0)
        misfit = weights @ (np.logaddexp(0, margins) - labels * margins)
        slope = design.T @ (weights * (expit(margins) - labels))
        return misfit + pull * (spread @ spread) / 2, slope + pull * spread

    bounds = [*[(1e-6, None)] * members, (None, None)]
    best = scipy.optimize.minimize(
        loss, np.append(equal, centre.mean()), jac=True, bounds=bounds
    ).x[:-1]
    return best / best.sum()
