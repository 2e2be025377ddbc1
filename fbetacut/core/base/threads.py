"""Spread rows over the processor's cores, in slices that fit its cache."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar

import joblib
import numpy as np

from fbetacut.core.base.arrays import Floats

_SLICE_ROWS = 8192
_limit: ContextVar[int | None] = ContextVar("threads", default=None)


@contextmanager
def limit_threads(count: int | None) -> Iterator[None]:
    """None, 0 and below stand for every core, as they do in LightGBM."""
    token = _limit.set(count)
    try:
        yield
    finally:
        _limit.reset(token)


def thread_count() -> int:
    """Dask and joblib tell their workers how many cores are theirs through OMP_NUM_THREADS."""
    if (limit := _limit.get() or 0) > 0:
        return limit
    stated = os.environ.get("OMP_NUM_THREADS", "")
    return int(stated) if stated.isdecimal() and int(stated) else joblib.cpu_count()


def map_slices(function: Callable[[slice], Floats], rows: int) -> Floats:
    """For a function that gives one number a row, and releases the GIL for most of its work."""
    if rows <= _SLICE_ROWS:
        return function(slice(None))
    slices = [slice(first, first + _SLICE_ROWS) for first in range(0, rows, _SLICE_ROWS)]
    if (threads := thread_count()) == 1:
        return np.concatenate([*map(function, slices)])
    with ThreadPoolExecutor(threads) as pool:
        return np.concatenate([*pool.map(function, slices)])
