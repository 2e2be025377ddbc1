"""What the live version would flag in a run's pool, for its verdict to be set against."""

from functools import partial

import numpy as np

from fbetacut.core.base.arrays import Floats
from fbetacut.core.probability.calibration import Sigmoid
from fbetacut.core.threshold.limits import Limited
from fbetacut.errors import InputError
from fbetacut.registry.version_rule import rule_of
from fbetacut.registry.versions import Version
from fbetacut.schemas.results.commands import VersionRule
from fbetacut.schemas.settings.flows import DataSettings
from fbetacut.tasks.pool import StoredPool, score_pool

# A larger pool is not scored a second time for one sentence. Shares are compared instead.
_MOST_ROWS = 250_000


def live_rule(version: Version, pool: StoredPool, settings: DataSettings) -> VersionRule | None:
    if (found := rule_of(version)) is None or not 0 < pool.source.rows <= _MOST_ROWS:
        return found
    try:
        rule = version.load().rule
        scores = score_pool.fn(rule.eta, pool, settings)
    except InputError:  # it cannot be loaded, or needs a column that has left the pool
        return found
    limited = Limited(rule.threshold, gain_floor=rule.gain_floor)
    flagged = scores.total(partial(_flagged, rule.eta.calibrator, limited, scores.mean_weight))
    return found.model_copy(update={"flagged": flagged})


def _flagged(
    calibrator: Sigmoid, rule: Limited, unit: float, log_odds: Floats, weights: Floats
) -> int:
    """A pool without the weight column has 1 for each row."""
    stakes = None if unit == 1 and (weights == 1).all() else unit * weights
    return int(np.sum(calibrator(log_odds) > rule.thresholds(stakes)))
