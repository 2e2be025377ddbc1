"""What held-out labels say of each segment: how far η̂ is off there, and the F-score."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from fbetacut.core.base.arrays import Flags, Floats, Indices, effective_rows
from fbetacut.core.evaluation.held_out import HeldOut
from fbetacut.core.figures import Estimate
from fbetacut.core.probability.calibration import Sigmoid
from fbetacut.core.probability.eta import FittedEta
from fbetacut.core.threshold.intervals import DRAWS, bootstrap, interval, ratios
from fbetacut.core.threshold.metrics import measure
from fbetacut.core.threshold.segmenting import OTHERS, Segmenting

# Of a segment's shift in log-odds, and of its slope. A few segments cannot show them to be less.
_SHIFT_SPREAD, _SLOPE_SPREAD = 0.2, 0.25
_STEPS = 12


def fit_corrections(segmenting: Segmenting, fitted: FittedEta) -> Segmenting:
    """Each is drawn toward none: the more, the fewer its labels and the more alike the segments."""
    out_of_fold, calibrator = fitted.out_of_fold, fitted.eta.calibrator
    sample, rows = out_of_fold.sample, out_of_fold.rows
    codes = segmenting.codes_in(sample.features.frame)[rows]
    log_odds = calibrator.slope * out_of_fold.log_odds[rows] + calibrator.intercept
    labels, weights = sample.labels[rows], out_of_fold.weights(rows)
    weights = weights * sample.labeling.by_chance(rows)
    weights = weights * min(weights.sum() / (weights @ weights), 1)

    evidence = weights * expit(log_odds) * expit(-log_odds)
    pulls = np.bincount(codes, weights * (labels - expit(log_odds)))
    amounts = np.bincount(codes, evidence)
    beyond_chance = (pulls @ pulls - amounts.sum()) / (amounts @ amounts or 1)
    # The slope turns about the middle of the evidence, where it shifts nothing.
    onto = np.array([[1, 0], [-(evidence @ log_odds) / (evidence.sum() or 1), 1]])
    prior = onto @ np.diag([_SLOPE_SPREAD**2, max(beyond_chance, _SHIFT_SPREAD**2)]) @ onto.T

    found = {}
    for code, key in enumerate([*segmenting.names, OTHERS]):
        own = codes == code
        found[key] = _fit_correction(log_odds[own], labels[own], weights[own], prior)
    return replace(segmenting, corrections=found, unknown=Sigmoid(1.0, 0.0, prior.tolist()))


def _fit_correction(log_odds: Floats, labels: Flags, weights: Floats, prior: Floats) -> Sigmoid:
    """Newton's method, in short steps."""
    design, precision = np.array([log_odds, np.ones(len(labels))]), np.linalg.inv(prior)
    change = np.zeros(2)
    for _ in range(_STEPS):
        chances = expit(log_odds + change @ design)
        curvature = design * weights * chances * (1 - chances) @ design.T + precision
        step = np.linalg.solve(
            curvature, design @ (weights * (labels - chances)) - precision @ change
        )
        change += step / max(2 * np.abs(step).max(), 1)
    return Sigmoid(1 + float(change[0]), float(change[1]), np.linalg.inv(curvature).tolist())


def measure_segment(held_out: HeldOut, rows: Indices, beta: float) -> Estimate:
    """`rows` are positions among the held-out ones. Without a positive there is no F to measure."""
    flags, labels, weights = held_out.flags[rows], held_out.labels[rows], held_out.weights[rows]
    if not weights[labels].any():
        return Estimate(value=None)
    groups = None if held_out.groups is None else held_out.groups[rows]
    [resampled] = bootstrap([flags], labels, weights, groups, beta)

    # Resampling a few rows without a hit never finds one. Half a row of each kind allows for it.
    kinds = np.array([flags & labels, flags & ~labels, ~flags & labels])
    involved = weights[kinds.any(axis=0)]
    counts = kinds @ weights * effective_rows(involved) / involved.sum()
    hits, false, missed = np.random.default_rng(0).gamma(counts + 0.5, size=(DRAWS, 3)).T
    drawn = ratios(hits, hits + false, hits + missed, beta)
    value = measure(flags, labels, weights, beta).fscore or 0.0
    ends = [end for each in (resampled, drawn) for end in interval(each["fscore"]) or ()]
    return Estimate(value=value, interval=(min(value, *ends), max(value, *ends)))
