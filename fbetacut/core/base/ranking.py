"""The top rows of a table that comes in pieces, holding only those and one piece at a time.

How the table is cut has no say in which rows are chosen.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd


def numbered(pieces: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """Each row under its position in the whole table."""
    start = 0
    for piece in pieces:
        yield piece.set_axis(range(start, start := start + len(piece)))


def top_rows(
    pieces: Iterable[pd.DataFrame], count: int, by: list[str], within: str | None = None
) -> pd.DataFrame:
    """The highest first, and of equal rows the earlier. Rows keep their index.

    With `within`, each value of that column gets `count` rows, and so do its gaps.
    """
    best = pd.DataFrame()
    for piece in pieces:
        best = pd.concat([best, piece]).sort_values(by, ascending=False, kind="stable")
        best = (best if within is None else best.groupby(within, dropna=False)).head(count)
    return best


def random_rows(pieces: Iterable[pd.DataFrame], count: int, seed: int) -> pd.DataFrame:
    """Drawn with equal chances. A smaller count gives the first rows of a larger one."""
    random = np.random.default_rng(seed)  # one stream for the whole table
    drawn = (piece.assign(draw=random.random(len(piece))) for piece in pieces)
    return top_rows(drawn, count, ["draw"]).drop(columns="draw", errors="ignore")
