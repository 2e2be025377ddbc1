"""A clean labeled table, spoilt in the ways in which real exports are."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from sklearn.neighbors import NearestNeighbors

from benchmarks.accuracy.cells import TARGET

Random = np.random.Generator


def three_times(table: pd.DataFrame, _: Random) -> pd.DataFrame:
    return pd.concat([table] * 3)


def near_copies(table: pd.DataFrame, random: Random) -> pd.DataFrame:
    """Four rows a customer, each measurement off by about 2% of its interquartile range."""
    visits, measures = table.loc[table.index.repeat(4)], _measurements(table)
    ranges = table[measures].quantile(0.75) - table[measures].quantile(0.25)
    noise = random.normal(0, 0.02, (len(visits), len(measures))) * ranges.to_numpy()
    return visits.assign(**dict((visits[measures] + noise).items()))


def rough_near_copies(table: pd.DataFrame, random: Random) -> pd.DataFrame:
    """Off by 1% of the value itself, which drowns a column that varies little."""
    visits, measures = table.loc[table.index.repeat(4)], _measurements(table)
    noise = random.normal(1, 0.01, (len(visits), len(measures)))
    return visits.assign(**dict((visits[measures] * noise).items()))


def named_near_copies(table: pd.DataFrame, random: Random) -> pd.DataFrame:
    visits = near_copies(table, random)
    return visits.assign(customer=[f"c{row}" for row in visits.index])


def oversampled(table: pd.DataFrame, random: Random) -> pd.DataFrame:
    """Positives drawn again until they are as many as the negatives."""
    positives = table[table[TARGET] == 1]
    more = positives.sample(len(table) - 2 * len(positives), replace=True, random_state=random)
    return pd.concat([table, more])


def undersampled(table: pd.DataFrame, random: Random) -> pd.DataFrame:
    positives = table[table[TARGET] == 1]
    negatives = table[table[TARGET] == 0].sample(len(positives), random_state=random)
    return pd.concat([positives, negatives])


def interpolated(table: pd.DataFrame, random: Random) -> pd.DataFrame:
    """SMOTE: new positives between a positive and one of its five nearest, until they balance."""
    positives = table[table[TARGET] == 1]
    numbers = positives.drop(columns=TARGET).select_dtypes("number")
    search = NearestNeighbors(n_neighbors=5).fit(numbers.fillna(numbers.median()).fillna(0))
    starts = random.integers(len(positives), size=len(table) - 2 * len(positives))
    ends = search.kneighbors(return_distance=False)[starts, random.integers(5, size=len(starts))]
    first, second = numbers.to_numpy(float)[starts], numbers.to_numpy(float)[ends]
    between = first + random.random((len(starts), 1)) * (second - first)
    made = positives.iloc[starts].assign(**dict(zip(numbers, between.T, strict=True)))
    return pd.concat([table, made])


def _measurements(table: pd.DataFrame) -> list[str]:
    return [name for name in table.select_dtypes("number") if table[name].nunique() > 10]


EXPORTS: dict[str, Callable[[pd.DataFrame, Random], pd.DataFrame]] = {
    "Clean": lambda table, _: table,
    "Each row three times": three_times,
    "Four near-copies a customer": near_copies,
    "The same, with a customer column": named_near_copies,
    "Four rougher near-copies": rough_near_copies,
    "Positives drawn again to balance": oversampled,
    "Negatives dropped to balance": undersampled,
    "Positives interpolated to balance": interpolated,
}
