"""scikit-learn's logistic regression, called alike in every version that is allowed."""

import warnings
from typing import TYPE_CHECKING, Any

import numpy as np

from fbetacut.core.base.arrays import Flags, Floats

if TYPE_CHECKING:
    from sklearn.linear_model import LogisticRegression

# They last until 1.12, which pyproject.toml does not allow.
_DUAL_SOLVER = "The (solver 'liblinear'|parameter 'dual'|parameter 'intercept_scaling') was deprec"


def fit_logistic(
    design: Any, labels: Flags, weights: Floats | None = None, freedom: float = 1.0, **options: Any
) -> "LogisticRegression":
    """`freedom` is the inverse of the penalty. It scales the weights, as `C` is being renamed."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    scaled = freedom * (np.ones(len(labels)) if weights is None else weights)
    # A fit that stops early is still usable, and a member of the blend is weighed on its merits.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        warnings.filterwarnings("ignore", _DUAL_SOLVER, FutureWarning)
        return LogisticRegression(**{"solver": "lbfgs"} | options).fit(design, labels, scaled)
