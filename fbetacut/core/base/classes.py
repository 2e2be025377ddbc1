"""The check of `y` that both scikit-learn classifiers make."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.multiclass import check_classification_targets

from fbetacut.core.base.arrays import Indices
from fbetacut.core.base.findings import quoted
from fbetacut.errors import InputError


def two_classes(y: NDArray[Any]) -> tuple[NDArray[Any], Indices]:
    """The classes in sorted order, and the rows of each."""
    check_classification_targets(y)
    classes, counts = np.unique(y, return_counts=True)
    if len(classes) > 2:
        raise InputError(f"Only binary classification is supported, but y holds {quoted(classes)}.")
    if len(classes) < 2:
        raise InputError(f"y holds only one class ({quoted(classes)}); two are needed.")
    return classes, counts
