"""Weigh the blend's members by their out-of-fold log-odds."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from fbetacut.core.arrays import Floats, Indices
from fbetacut.core.folds import Fold, has_both_classes
from fbetacut.core.sample import Sample

# Hundreds of labels barely move the shares from equal; thousands can silence a member.
_PULL_TO_EQUAL = 30.0


def stack(held_out: Floats, sample: Sample, folds: Sequence[Fold]) -> tuple[Floats, Floats]:
    """The members' shares, and the blend's out-of-fold log-odds. `held_out` is rows × members.

    Each fold is blended with shares from its training rows, so its own labels have no say.
    """
    scored = ~np.isnan(held_out[:, 0])
    blended = np.full(len(sample), np.nan)
    for fold in folds:
        shares = _fit_shares(held_out, sample, fold.train[scored[fold.train]])
        blended[fold.test] = held_out[fold.test] @ shares
    return _fit_shares(held_out, sample, np.flatnonzero(scored)), blended


def _fit_shares(held_out: Floats, sample: Sample, rows: Indices) -> Floats:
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
        return misfit + _PULL_TO_EQUAL * (spread @ spread) / 2, slope + _PULL_TO_EQUAL * spread

    bounds = [*[(1e-6, None)] * members, (None, None)]
    best = minimize(loss, np.append(equal, centre.mean()), jac=True, bounds=bounds).x[:-1]
    return best / best.sum()
