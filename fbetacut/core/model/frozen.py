"""An estimator that was fitted already cannot be held out of its own training rows."""

import warnings
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator

from fbetacut.core.base.arrays import Floats
from fbetacut.errors import InputError

_MIN_ROWS = 50
_CLEAR = 4.0


def is_frozen(estimator: Any) -> bool:
    parts = [] if estimator is None else [estimator, *estimator.get_params().values()]
    return any(
        isinstance(part, FrozenEstimator) and hasattr(part, "predict_proba") for part in parts
    )


def check_rows_are_new(labeled: Floats, pool: Floats) -> None:
    """A model is less often in doubt about rows that it has learned. Both hold its log-odds."""
    remedy = "Pass labeled rows that it has not seen, or the estimator unfitted and not frozen."
    labeled = labeled[~np.isnan(labeled)]
    if min(len(labeled), len(pool)) >= _MIN_ROWS:
        ours, theirs = (1 / (2 + 2 * np.cosh(each)) for each in (labeled, pool))
        error = np.sqrt(ours.var() / len(ours) + theirs.var() / len(theirs))
        if theirs.mean() - ours.mean() > _CLEAR * error:
            raise InputError(
                "The frozen estimator is surer of the labeled rows than of the pool's, so it seems "
                f"to have been fitted on them, and the forecast would be far too high. {remedy}"
            )
    warnings.warn(
        "The estimator is frozen, so the labeled rows must be new to it, or the threshold and the "
        f"forecast are false. {remedy}",
        stacklevel=4,
    )
