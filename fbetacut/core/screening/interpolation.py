"""Find labeled rows that were made up between two others of their class, as SMOTE does."""

import numpy as np

from fbetacut.core.base.arrays import Flags, Floats
from fbetacut.core.sample import Sample
from fbetacut.core.screening.neighbours import bounded, nearest_others, some_of

_QUERIES = 60
_NEIGHBOURS = 12
_MOST_COLUMNS = 8
_MIN_ROWS = 30
# Three rows count as on one line only if rounding would put them there less often than this.
_CHANCE = 1e-5


def interpolated_share(sample: Sample) -> tuple[bool, float] | None:
    """The class, and the share of its rows. The other class shows what the columns do alone."""
    contract, labels = sample.features.contract, sample.labels
    numeric = [i for i, feature in enumerate(contract.features) if feature.is_number]
    if len(numeric) < 2 or min(labels.sum(), (~labels).sum()) < _MIN_ROWS:
        return None
    matrix = sample.features.matrix
    some = bounded(matrix[some_of(len(sample), 1000)][:, numeric], 0)
    steps, centres = _steps(some), some.mean(axis=0)
    # The columns with the most different values are the ones that can prove it.
    telling = np.argsort([-len(np.unique(column)) for column in some.T])[:_MOST_COLUMNS]
    shares = {}
    for label in (True, False):
        own = np.flatnonzero(labels == label)
        # In the columns' own units, as the resampling saw them.
        points = np.empty((len(own), len(numeric)))
        for position, column in enumerate(numeric):
            points[:, position] = bounded(matrix[own, column], 0) - centres[position]
        found = nearest_others(points, rows := some_of(len(own), _QUERIES), _NEIGHBOURS)[1]
        near, asked = (bounded(matrix[own[at]][..., numeric], 0) for at in (found, rows[:, None]))
        offsets = ((near - asked) / steps)[:, :, telling]
        shares[label] = float(_is_on_a_line(offsets).mean())
    most = max(shares, key=shares.__getitem__)
    # Columns that are formulas of each other line some rows up, most of all in the common class.
    least = (0.1 if most else 0.3) + 4 * shares[not most]
    return (most, shares[most]) if shares[most] > least else None


def _is_on_a_line(offsets: Floats) -> Flags:
    """Whether two neighbours line up with a row. `offsets` is rows × neighbours × columns."""
    first, second = (offsets[:, each] for each in np.triu_indices(offsets.shape[1], 1))
    # The share of the way from one neighbour to the other that each column allows.
    length = np.where(second == first, 1e-9, second - first)
    middle, slack = -first / length, 1.5 / np.abs(length)
    is_inside = (middle - slack).max(axis=2).clip(0) <= (middle + slack).min(axis=2).clip(max=1)
    chances = np.sort((2 * slack).clip(max=1), axis=2)[:, :, 1:]
    is_end = (np.abs(first).max(axis=2) < 3) | (np.abs(second).max(axis=2) < 3)
    return (is_inside & ~is_end & (chances.prod(axis=2) < _CHANCE)).any(axis=1)


def _steps(some: Floats) -> Floats:
    """The decimal that each column is rounded to, and at least single precision's."""
    steps = np.maximum(np.abs(some).mean(axis=0) * 1e-6, 1e-12)
    for decimals in range(6, -1, -1):
        is_rounded = (np.abs(some - some.round(decimals)) < 1e-9).all(axis=0)
        steps = np.where(is_rounded, np.maximum(steps, 10.0**-decimals), steps)
    return steps
