"""Scoring in memory: the trees alone, the whole recipe, and a single row."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from tempfile import TemporaryDirectory

import mlflow.pyfunc
import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier

from benchmarks.scale import tables
from benchmarks.scale.timing import Line, best_seconds
from fbetacut import FScoreClassifier
from fbetacut.core.base.threads import limit_threads, map_slices
from fbetacut.core.features.encoded import Features
from fbetacut.core.features.labels import Classes
from fbetacut.core.learners.forest.engine import WORK_WORTH_COMPILING, expect_work
from fbetacut.core.learners.trees import Trees
from fbetacut.core.probability.reasons import Background
from fbetacut.registry.pyfunc import save_model
from fbetacut.registry.saved_model import SavedModel

POOL_ROWS = 200_000
CALLS = 200


@dataclass(frozen=True)
class Fitted:
    name: str
    ours: FScoreClassifier
    peer: LGBMClassifier
    pool: pd.DataFrame


@cache
def fitted() -> list[Fitted]:
    frames = {
        "synthetic": tables.wide_frames(4000, POOL_ROWS),
        "Adult": tables.adult_frames(POOL_ROWS),
    }
    return [
        Fitted(
            name,
            FScoreClassifier(n_jobs=1, random_state=0).fit(features, labels),
            LGBMClassifier(n_jobs=1, verbosity=-1).fit(features, labels),
            pool,
        )
        for name, (features, labels, pool) in frames.items()
    ]


def trees(threads: int) -> Iterator[Line]:
    expect_work(WORK_WORTH_COMPILING)
    for case in fitted():
        yield _trees(case, threads)


def recipe(threads: int) -> Iterator[Line]:
    expect_work(WORK_WORTH_COMPILING)
    for case in fitted():
        yield _recipe(case, threads)


def one_row() -> Iterator[Line]:
    for case in fitted():
        yield _one_row(case)


def _trees(case: Fitted, threads: int) -> Line:
    eta = case.ours.rule_.eta
    blend, matrix = eta.scorer, Features(case.pool[: POOL_ROWS // 4], eta.contract).matrix
    wide = blend.scaling.with_components(matrix, blend.scaling.normal_scores(matrix))
    # Each side gets the memory layout that it reads fastest.
    by_row = [
        np.ascontiguousarray(wide[:, : each.forest.booster.num_feature()]) for each in blend.trees
    ]

    def sums(trees: Trees, rows: slice) -> np.ndarray:
        return trees.forest.sums(wide[rows])

    def by_tables() -> list[np.ndarray]:
        with limit_threads(threads):
            return [map_slices(partial(sums, each), len(wide)) for each in blend.trees]

    def by_lightgbm() -> list[np.ndarray]:
        pairs = zip(blend.trees, by_row, strict=True)
        return [
            t.forest.booster.predict(rows, raw_score=True, num_threads=threads) for t, rows in pairs
        ]

    error = np.abs(np.subtract(by_tables(), by_lightgbm())).max()
    ours, peer = best_seconds(by_tables, by_lightgbm, rounds=3, threads=threads)
    return Line(
        f"Our {sum(each.forest.size for each in blend.trees)} trees, {case.name}",
        _rate(len(wide), ours),
        f"`Booster.predict`: {_rate(len(wide), peer)}",
        f"{peer / ours:.1f}× as fast; largest difference {error:g}",
        "15×, to 1e-12",
        peer >= 15 * ours and error <= 1e-12,
    )


def _recipe(case: Fitted, threads: int) -> Line:
    models = [model.set_params(n_jobs=threads) for model in (case.ours, case.peer)]
    rivals = (lambda model=model: model.predict_proba(case.pool) for model in models)
    ours, peer = best_seconds(*rivals, rounds=3, threads=threads)
    return Line(
        f"`predict_proba` of the recipe, {case.name}",
        _rate(POOL_ROWS, ours),
        f"`LGBMClassifier`: {_rate(POOL_ROWS, peer)}",
        f"{peer / ours:.1f}× as fast",
        "1×",
        ours <= peer,
    )


def _one_row(case: Fitted) -> Line:
    with TemporaryDirectory() as folder:
        model = SavedModel(case.ours.rule_, Classes("1", "0"), {}, Background([]), {})
        save_model(model, f"{folder}/model")
        loaded = mlflow.pyfunc.load_model(f"{folder}/model")
    rows = [case.pool.iloc[[row]].copy() for row in range(CALLS)]
    calls = (loaded.predict, case.ours.predict_proba, case.peer.set_params(n_jobs=1).predict_proba)
    rivals = (lambda call=call: [call(row) for row in rows] for call in calls)
    ours, bare, peer = (seconds / CALLS * 1e3 for seconds in best_seconds(*rivals))
    return Line(
        f"One row through the loaded MLflow model, {case.name}",
        f"{ours:.2f} ms ({bare:.2f} without MLflow)",
        f"`LGBMClassifier`: {peer:.2f} ms",
        f"{ours / peer:.2f} of the time",
        "under 0.5",
        ours < peer / 2,
    )


def _rate(rows: int, seconds: float) -> str:
    return f"{float(f'{rows / seconds:.3g}'):,.0f} rows/s"
