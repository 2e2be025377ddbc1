"""The functions that `fbetacut` offers."""

import datetime as dt
import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from fbetacut.api.frames import collected, pack
from fbetacut.api.messages import LOAD_MODEL, Request
from fbetacut.api.process import call
from fbetacut.api.results import Result
from fbetacut.core.features.dataframes import is_frame
from fbetacut.errors import InputError

if TYPE_CHECKING:
    from fbetacut.api.model import Model

JobFile = str | os.PathLike[str] | None
_MAY_BE_EMPTY = ("verdicts", "labels")


def train(labeled: Any = None, *, config: JobFile = None, **settings: Any) -> Result:
    """Fit a model, solve its threshold on the pool, measure it and register it.

    The result has the keys of the command's JSON as attributes.

    Parameters
    ----------
    labeled : frame or path
        The table with labels, or a job file. `pool`, `test` and `verdicts` take frames too.
    config : path
        A job file. Keywords win over it.
    **settings : as in a job file
        Such as `target`, `positive` and `model`. A group of settings, such as `limits`, is a dict.
    """
    return _run("train", "labeled", labeled, config, settings)


def score(file: Any = None, *, config: JobFile = None, **settings: Any) -> Result:
    """Score a table with the champion, flag the rows above its threshold, and record that.

    `file` is a frame or a path, and the rest is as for `train`. Without `out`, the result has the
    scored rows as `frame`, and those that `max_rejected` has set aside as `rejected_frame`.
    """
    return _run("score", "file", file, config, settings)


def select(table: Any = None, *, config: JobFile = None, **settings: Any) -> Result:
    """Choose the next rows to label.

    `table` is a frame or a path, and the rest is as for `train`. Without `out`, the result has the
    sheet to fill in as `frame`.
    """
    return _run("select", "table", table, config, settings)


def audit(labels: Any = None, *, config: JobFile = None, **settings: Any) -> Result:
    """Join late labels to the recorded decisions, and see whether the forecast was right.

    `labels` is a frame or a path, and the rest is as for `train`.
    """
    return _run("audit", "labels", labels, config, settings)


def load_model(name: str, version: int | None = None) -> "Model":
    """That version of a model, or its champion, from the stores that the commands use.

    The model has `name`, `version` and `threshold`. Its `predict(frame)` gives `score` and `flag`
    for each row, as the served model does: it records nothing, and spends no alert budget.
    """
    settings = {"model": _plain(name, "name"), "version": _plain(version, "version")}
    reply = call(Request(LOAD_MODEL, settings))
    from fbetacut.api.model import Model  # the other functions need no scikit-learn

    return Model(reply)


def _run(function: str, first: str, table: Any, config: Any, settings: dict[str, Any]) -> Result:
    if isinstance(table, str | os.PathLike) and str(table).lower().endswith((".yaml", ".yml")):
        if config is not None:
            raise InputError(f"{table} is a job file, and so is config=. Give one of them.")
        table, config = None, table
    if not isinstance(config, str | os.PathLike | None):
        raise InputError("config= takes the path of a job file. Give other settings as keywords.")
    given = {name: collected(value) for name, value in {first: table, **settings}.items()}
    frames = {name: value for name, value in given.items() if is_frame(value)}
    for name, frame in frames.items():
        if not len(frame) and name not in _MAY_BE_EMPTY:
            raise InputError(f"{name}: the frame has no rows. Check how it was filtered.")
    request = Request(
        function,
        {name: _plain(value, name) for name, value in given.items() if name not in frames},
        {name: pack(frame, name) for name, frame in frames.items()},
        _plain(config, "config"),
    )
    return Result(call(request), given[first])


def _plain(value: Any, keyword: str) -> Any:
    """In the types of a job file, which the other process can unpickle whatever we imported."""
    if isinstance(value, np.generic):
        return _plain(value.item(), keyword)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, dt.date):
        return f"{value:%Y-%m-%d}"
    if isinstance(value, str):
        return str.__str__(value)
    if value is None or type(value) in (bool, int, float):
        return value
    if isinstance(value, Mapping):
        return {_plain(key, keyword): _plain(inner, keyword) for key, inner in value.items()}
    is_column = hasattr(type(value), "__arrow_c_stream__")
    if isinstance(value, Iterable) and getattr(value, "ndim", 1) == 1 and not is_column:
        items = sorted(value, key=str) if isinstance(value, set | frozenset) else value
        return [_plain(each, keyword) for each in items]
    raise InputError(
        f"{keyword}= cannot take a value of type {type(value).__name__}. A table is a pandas or "
        "Polars frame or a path, a column is given by its name, and any other setting is text, a "
        "number, a list or a dict."
    )
