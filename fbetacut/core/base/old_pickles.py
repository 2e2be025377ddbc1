"""Open the estimators that fbetacut 0.1.0 pickled, which name modules and classes of its own.

Each of those modules is registered under its old name, with placeholders for its classes. The
estimator's `__setstate__` then turns the placeholders into the stored form of format 2.
"""

import sys
from collections import namedtuple
from importlib import import_module
from types import ModuleType
from typing import Any, ClassVar

FORMAT_OF_OLD_PICKLES = 2

# Under fbetacut.core, each class with the attributes to keep. The others are caches.
_CLASSES = {
    "columns.contract.FeatureContract": "columns layout",
    "columns.feature.Feature": "name kind categories missing notation unit percent is_binary parts",
    "columns.table.Layout": "columns target has_header encoding sheet skip",
    "cutting.forecast.Forecast": (
        "expected fscore_interval precision_interval recall_interval threshold_interval"
    ),
    "cutting.metrics.Performance": "fscore precision recall flagged_share",
    "cutting.rule.DecisionRule": "eta threshold beta",
    "forest.engine.Forest": "",
    "local.grid.Grid": "bandwidth degree coefficients",
    "local.smoother.Box": "lows highs",
    "local.windows.Windows": "points targets weights degree bandwidth",
    "model.blend.Blend": "scaling trees linear shares bend",
    "model.calibration.Sigmoid": "slope intercept covariance basis class_rate",
    "model.custom.CustomScorer": "estimator encoder",
    "model.eta.Eta": "contract scorer calibrator",
    "model.linear.Linear": "intercept slopes effects",
    "model.scaling.Scaling": "columns knots scores axes",
    "model.stacking.Bend": "knots slopes",
    "model.trees.Trees": "booster softness",
}
_SCORERS = {"Blend": "blend", "CustomScorer": "custom"}
_SURFACES = {"Grid": "grid", "Windows": "windows"}


class _Placeholder:
    kept: ClassVar[list[str]]


def register_old_modules() -> None:
    for path, kept in _CLASSES.items():
        module, name = path.rsplit(".", 1)
        setattr(_module(module), name, type(name, (_Placeholder,), {"kept": kept.split()}))
    tables = namedtuple("tables", "columns starts edges signposts masks leaves")
    vars(_module("forest.tables"))["Tables"] = tables
    vars(_module("local.classifier"))["__getattr__"] = _local_classifier


def as_plain_values(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(as_plain_values, value))
    if not isinstance(value, _Placeholder):
        return value
    name = type(value).__name__
    plain = {key: as_plain_values(getattr(value, key)) for key in value.kept}
    if name == "Trees":
        plain["booster"] = plain["booster"].model_to_string()
    if name in _SCORERS:
        return {"kind": _SCORERS[name], **plain}
    return {"form": _SURFACES[name], "surface": plain} if name in _SURFACES else plain


def _module(path: str) -> ModuleType:
    """Python imports a module's package first, so that must exist too."""
    for name in (path.partition(".")[0], path):
        module = ModuleType(f"fbetacut.core.{name}", __doc__)
        module = sys.modules.setdefault(module.__name__, module)
    return module


def _local_classifier(name: str) -> Any:
    """On demand, since it loads scikit-learn."""
    if name != "LocalPolynomialClassifier":
        raise AttributeError(name)
    return getattr(import_module("fbetacut"), name)
