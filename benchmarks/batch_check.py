"""How often `score` refuses an honest batch, and how often a broken one.

Each table is shuffled. Its first 600 or 2,000 rows are the training data, the next 2,000 the pool,
and the batches come from the rest: at random, as a run of the file's own order, as the rows that
share one value of a column, and as a column's largest, smallest or blank rows.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from fbetacut.core.features.contract import FeatureContract
from fbetacut.core.features.encoded import Features
from fbetacut.core.features.inference import infer_contract
from fbetacut.core.monitoring.drift import judge_batch
from fbetacut.core.monitoring.profile import Profile, Subsample
from fbetacut.core.settings import PoolCheck

SIZES, POOL, REPEATS, COLUMNS = (30, 60, 150, 1000), 2000, 10, 6
Batches = Iterator[tuple[str, pd.DataFrame]]


def profile(rows: pd.DataFrame, contract: FeatureContract) -> Profile:
    ones = np.ones(len(rows))
    return Profile.of(Subsample.of(Features(rows, contract), ones / 2, ones), contract)


def honest(rest: pd.DataFrame, size: int, random: np.random.Generator) -> Batches:
    in_order = rest.sort_index()
    for start in random.integers(len(rest) - size + 1, size=REPEATS):
        yield "honest: random", rest.sample(size, random_state=random)
        yield "honest: consecutive", in_order[start : start + size]
    for name in random.permutation(rest.columns)[:COLUMNS]:
        column = rest[name]
        counts = column.value_counts(dropna=False)
        for value in counts.index[counts >= size][:5]:
            yield "honest: one value", rest[column.isin([value])][:size]
        if column.dtype.kind in "fi":
            for part in (column.nlargest(size), column.nsmallest(size)):
                yield "honest: extremes", rest.loc[part.index]


def broken(rest: pd.DataFrame, size: int, random: np.random.Generator) -> Batches:
    measured = [name for name in rest.select_dtypes("number") if rest[name].nunique() > 100]
    for name in random.permutation(measured)[:COLUMNS]:
        rows = rest.sample(size, random_state=random)
        for fault, factor in {"x100": 100, "/100": 0.01, "zeroed": 0, "blank": np.nan}.items():
            yield f"broken: {fault}", rows.assign(**{name: rows[name] * factor})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="Parquet tables with a 0/1 column `target`")
    found = []
    for path in sorted(parser.parse_args().folder.glob("*.parquet")):
        for seed, labels in enumerate((600, 2000)):
            random = np.random.default_rng(seed)
            table = pd.read_parquet(path).drop(columns="target").sample(frac=1, random_state=seed)
            contract, _ = infer_contract(table[:labels])
            known = [profile(table[:labels], contract)], profile(table[labels:][:POOL], contract)
            rest = table[labels + POOL :]
            for size in (size for size in SIZES if size <= len(rest)):
                for kind, rows in (*honest(rest, size, random), *broken(rest, size, random)):
                    _, columns = judge_batch(profile(rows, contract), *known, 0.5, PoolCheck())
                    found.append({"kind": kind, "rows": size, "refused": bool(columns)})
    counts = pd.DataFrame(found).groupby(["kind", "rows"])["refused"]
    print(counts.agg(lambda refused: f"{refused.sum()} of {len(refused)}").unstack().to_string())


if __name__ == "__main__":
    main()
