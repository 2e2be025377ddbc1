"""How a fit's time and memory grow from 100,000 labeled rows to a million, on one thread."""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import psutil
import pyarrow as pa
from lightgbm import LGBMClassifier
from threadpoolctl import threadpool_limits

from benchmarks.scale import tables
from benchmarks.scale.timing import Line
from fbetacut import FScoreClassifier


def training(rows: int) -> Iterator[Line]:
    rivals = (FScoreClassifier(n_jobs=1, random_state=0), LGBMClassifier(n_jobs=1, verbosity=-1))
    costs = [[_in_new_process(model, n) for n in (rows // 10, rows)] for model in rivals]
    for position, (what, unit) in enumerate([("CPU time", "s"), ("memory", "MB")]):
        ours, peer = ([cost[position] for cost in sizes] for sizes in costs)
        growth, peers_growth = ours[1] / ours[0], peer[1] / peer[0]
        yield Line(
            f"Fitting on {rows // 10:,}, then {rows:,} labels: {what}",
            f"{ours[0]:,.1f}, then {ours[1]:,.1f} {unit}",
            f"`LGBMClassifier`: {peer[0]:,.1f}, then {peer[1]:,.1f} {unit}",
            f"grows {growth:.1f}× against {peers_growth:.1f}×",
            "no faster",
            growth <= peers_growth,
        )
    (_, (_, ours)), (_, (_, peer)) = costs
    shown = f"{ours:,.0f} MB", f"`LGBMClassifier`: {peer:,.0f} MB", f"{ours / peer:.1f}×"
    yield Line(f"Memory of a fit on {rows:,} labels", *shown, "2.5×", ours <= 2.5 * peer)


def _in_new_process(model: FScoreClassifier | LGBMClassifier, rows: int) -> tuple[float, float]:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(_fit, model, rows).result()


def _fit(model: FScoreClassifier | LGBMClassifier, rows: int) -> tuple[float, float]:
    """CPU seconds, and the most megabytes held beyond the table and the libraries."""
    features, labels, _ = tables.wide_frames(rows, 0)
    pa.default_memory_pool().release_unused()
    process, is_done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch() -> None:
        while not is_done.wait(0.01):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    with threadpool_limits(1):
        start = time.thread_time()
        model.fit(features, labels)
        seconds = time.thread_time() - start
    is_done.set()
    return seconds, (max(sizes) - sizes[0]) / 1e6
