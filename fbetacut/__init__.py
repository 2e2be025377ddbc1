"""F-optimal classification from few labels and an unlabeled pool."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fbetacut.api.functions import audit, load_model, score, select, train
    from fbetacut.core.estimator import FScoreClassifier
    from fbetacut.core.learners.local.classifier import LocalPolynomialClassifier
    from fbetacut.core.threshold.solver import optimal_threshold

__version__ = "0.1.0"
__all__ = [  # noqa: RUF022 (in the order of the reference)
    "train",
    "score",
    "select",
    "audit",
    "load_model",
    "FScoreClassifier",
    "LocalPolynomialClassifier",
    "optimal_threshold",
]

# Imported on first use, so that `fbetacut --help` does not wait for scikit-learn.
_MODULES = {
    **dict.fromkeys(["train", "score", "select", "audit", "load_model"], "fbetacut.api.functions"),
    "FScoreClassifier": "fbetacut.core.estimator",
    "LocalPolynomialClassifier": "fbetacut.core.learners.local.classifier",
    "optimal_threshold": "fbetacut.core.threshold.solver",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'fbetacut' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)


def _unpickle(name: str) -> Any:
    """Pickles name this function and a public class, so that the class's module may move."""
    return object.__new__(__getattr__(name))


def __dir__() -> list[str]:
    return sorted([*globals(), *__all__])
