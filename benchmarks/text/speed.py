"""Texts a CPU second on one thread, beside the usual tools, and memory as the texts grow."""

import argparse
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline, make_union
from threadpoolctl import threadpool_limits

from benchmarks.accuracy import command
from benchmarks.scale.commands import fbetacut
from benchmarks.text.cells import ENCODER, text_cell, text_column, text_tables
from benchmarks.text.torch_peers import TIMED_TEXTS
from fbetacut import FScoreClassifier
from fbetacut.core.base.threads import limit_threads
from fbetacut.core.text.encoder_files import load_encoder


def rate(work: Callable[[], object], texts: int) -> int:
    started = time.process_time()
    work()
    return round(texts / (time.process_time() - started))


def rates(name: str, table: pd.DataFrame, given: argparse.Namespace) -> list[object]:
    cell, text = text_cell(name, table, 500, 0), text_column(table)
    X, pool = cell.X[[text]].fillna(""), cell.pool[[text]].dropna().drop_duplicates()
    model = FScoreClassifier(n_jobs=1, random_state=0).fit(X, cell.y, X_unlabeled=pool)
    same = (
        TfidfVectorizer(ngram_range=(1, 2)),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5)),
    )
    usual = make_pipeline(make_union(*same), LogisticRegression()).fit(X[text], cell.y)
    texts, encoder = table[text].dropna().unique()[:TIMED_TEXTS], load_encoder(f"Xenova/{ENCODER}")
    peer = [given.torch, "-m", "benchmarks.text.torch_peers", given.data, "speed", name]
    return [
        name,
        rate(lambda: model.predict_proba(pool), len(pool)),
        rate(lambda: usual.predict_proba(pool[text]), len(pool)),
        rate(lambda: encoder(np.asarray(texts, object)), len(texts)),
        subprocess.check_output(peer, text=True).split()[-1] if given.torch else "",
    ]


def memory(table: pd.DataFrame) -> None:
    """Each text is the first half of one and the second half of another, so few are equal."""
    words, random = table[text_column(table)].dropna().str.split(), np.random.default_rng(0)
    halves = [
        words.map(lambda w, end=end: " ".join(w[len(w) // 2 :] if end else w[: len(w) // 2]))
        for end in (0, 1)
    ]
    with TemporaryDirectory() as scratch:
        (folder := Path(scratch)).joinpath("labeled.parquet").write_bytes(table[:2000].to_parquet())
        fbetacut(folder, "train", "labeled.parquet", "--target", "target")
        for rows in (10**5, 10**6):
            first, second = (random.choice(half.to_numpy(object), rows) for half in halves)
            pool = pd.DataFrame({"id": np.arange(rows), text_column(table): first + " " + second})
            pool.to_parquet(folder / "pool.parquet")
            run = fbetacut(folder, "score", "pool.parquet", "--id", "id", "--out", "out.parquet")
            print(
                f"score of {rows:,} texts: {run.megabytes:,.0f} MB, {run.cpu_seconds:.0f} s of CPU"
            )


def main() -> None:
    parser = command.arguments(__doc__, splits=1)
    parser.add_argument("--torch", help="a Python that has sentence-transformers")
    given = parser.parse_args()
    tables = list(text_tables(given.data, given.tables))
    with threadpool_limits(1), limit_threads(1):
        header = ["Table", "Words", "scikit-learn", "Encoder", "sentence-transformers"]
        command.show("Texts a second", header, [rates(*each, given) for each in tables])
    memory(tables[0][1])


if __name__ == "__main__":
    main()
