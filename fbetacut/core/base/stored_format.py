"""The version of a model's stored form, which MLflow's files and the estimators' pickles share."""

from importlib import import_module
from typing import Any, SupportsIndex

from fbetacut.core.base.old_pickles import FORMAT_OF_OLD_PICKLES, as_plain_values
from fbetacut.errors import InputError

MODEL_FORMAT = 3
_KEY = "fbetacut_format"


class PickledByPublicName:
    """Setting a class's `__module__` would do the same, but hide its source from `inspect`."""

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        package, kind = import_module("fbetacut"), type(self)
        if getattr(package, kind.__name__, None) is not kind:  # a user's subclass
            return super().__reduce_ex__(protocol)
        return package._unpickle, (kind.__name__,), self.__getstate__()


def with_format(state: dict[str, Any]) -> dict[str, Any]:
    """An estimator's attributes, to be pickled."""
    return {_KEY: MODEL_FORMAT, **state}


def split_format(state: dict[str, Any]) -> tuple[int, dict[str, Any]]:
    """The format of an unpickled state, and its attributes as plain values."""
    if _KEY not in state:
        return FORMAT_OF_OLD_PICKLES, {name: as_plain_values(v) for name, v in state.items()}
    attributes = dict(state)
    if (number := attributes.pop(_KEY)) > MODEL_FORMAT:
        raise InputError(
            f"This estimator was pickled in format {number}, and this fbetacut reads up to "
            f"{MODEL_FORMAT}. Upgrade fbetacut."
        )
    return number, attributes
