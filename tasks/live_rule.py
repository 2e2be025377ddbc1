"""What the live version would flag in a run's pool, for its verdict to be set against."""

from functools import partial

import numpy as np

from fbetacut.core.base.arrays import Floats
from fbetacut.core.probability.calibration import Sigmoid
from fbetacut.core.threshold.limits import Limited
from fbetacut.core.threshold.segment_cuts import summarise_segments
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
    limited, calibrator = Limited(rule.threshold, gain_floor=rule.gain_floor), rule.eta.calibrator
    if not (own := rule.segmenting) or not own.thresholds:
        flagged = scores.total(partial(_flagged, calibrator, limited, scores.mean_weight))
    elif own.column == pool.roles.get("segment"):
        segments = summarise_segments(own, scores, calibrator, limited, None)
        flagged = sum(each.flagged.rows for each in segments)
    else:  # this run has not read the column of its segments
        return found
    return found.model_copy(update={"flagged": flagged})


def _flagged(
    calibrator: Sigmoid, rule: Limited, unit: float, log_odds: Floats, weights: Floats
) -> int:
    """A pool without the weight column has 1 for each row."""
    stakes = None if unit == 1 and (weights == 1).all() else unit * weights
    return int(np.sum(calibrator(log_odds) > rule.thresholds(stakes)))
