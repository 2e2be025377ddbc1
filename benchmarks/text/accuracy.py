"""F1 from text, beside scikit-learn's and skrub's pipelines under the tuner. Needs skrub."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from benchmarks.accuracy import command
from benchmarks.accuracy.cells import Cell, Record, cached, fscore
from benchmarks.text.cells import ENCODER, SIZES, text_cell, text_column, text_tables
from fbetacut import FScoreClassifier
from fbetacut.core.text.vector_cache import caching_in
from fbetacut.io.vector_store import VectorStore


def ours(cell: Cell, columns: list[str], encoder: str | None = None) -> list[Record]:
    model = FScoreClassifier(text_encoder=encoder, n_jobs=1, random_state=cell.split)
    model.fit(cell.X[columns], cell.y, X_unlabeled=cell.pool[columns])
    found = fscore(cell.truth, model.predict(cell.pool[columns]))
    return [
        {
            "fscore": found,
            "claim": model.expected_fscore_,
            "interval": model.expected_fscore_interval_,
        }
    ]


def tuned(cell: Cell, pipeline: Any, columns: str | list[str]) -> list[Record]:
    tuner = TunedThresholdClassifierCV(pipeline, scoring="f1").fit(
        cell.X[columns].fillna(""), cell.y
    )
    flags = tuner.predict(cell.pool[columns].fillna(""))
    return [{"fscore": fscore(cell.truth, flags), "claim": tuner.best_score_}]


def methods(table: pd.DataFrame) -> dict[str, Callable[[Cell], list[Record]]]:
    from skrub import tabular_pipeline

    text, columns = text_column(table), [*table.columns.drop("target")]
    plain = make_pipeline(TfidfVectorizer(), LogisticRegression())
    found: dict[str, Callable[[Cell], list[Record]]] = {
        "words": partial(ours, columns=[text]),
        "encoder": partial(ours, columns=[text], encoder=f"Xenova/{ENCODER}"),
        "tuner": partial(tuned, pipeline=plain, columns=text),
        "skrub": partial(tuned, pipeline=tabular_pipeline("classifier"), columns=[text]),
    }
    if len(columns) > 1:
        found["all columns"] = partial(ours, columns=columns)
        found["other columns"] = partial(ours, columns=[c for c in columns if c != text])
    return found


def main() -> None:
    parser = command.arguments(__doc__, splits=3)
    parser.add_argument("--methods", nargs="+", help="only these")
    given, records = parser.parse_args(), []
    given.cache.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore")
    with threadpool_limits(1), caching_in(VectorStore(given.cache / "vectors")):
        for name, table in text_tables(given.data, given.tables):
            cells = [text_cell(name, table, n, s) for n in SIZES for s in range(given.splits)]
            for method, run in methods(table).items():
                for cell in cells if method in (given.methods or [method]) else ():
                    [record] = cached(given.cache / f"text-{method}", cell, run)
                    records.append(record | {"method": method})
    frame = pd.DataFrame(records)
    frame["error"] = (frame["claim"] - frame["fscore"]).abs()
    frame["held"] = command.covered(frame, "fscore", "interval").where(frame["interval"].notna())
    by_table = frame.pivot_table("fscore", ["size", "method"], "table")
    shown = by_table.join(frame.groupby(["size", "method"])[["fscore", "error", "held"]].mean())
    command.show("F1", ["Labels, method", *shown], shown.astype(float).itertuples())


if __name__ == "__main__":
    main()
