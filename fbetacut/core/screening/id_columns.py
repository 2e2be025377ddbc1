"""Find the columns that number the rows, or tell which rows are of one customer or case."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fbetacut.core.base.arrays import Flags, Floats, Indices
from fbetacut.core.base.findings import Finding
from fbetacut.core.features import values
from fbetacut.core.learners.level_rates import holds_codes
from fbetacut.core.monitoring.profile import Subsample
from fbetacut.core.sample import Sample

_MIN_ENTITIES = 20
_MIN_SHARE = 0.1
# A value that more rows than this have is a default, such as 0, and names nobody.
_COMMON = 0.05
# With no pool to ask, a column of fewer or larger groups is taken for an ordinary category.
_MIN_ENTITIES_ALONE, _MOST_ROWS_ALONE = 50, 30
_MIN_ROWS, _NEARLY_ALL = 50, 0.95
_PLAIN_ID_NAME = re.compile(r"(?i:(^|[^a-z])id)$|[a-z]I[dD]$")
_ID_NAME = re.compile(
    r"(?i:(^|[^a-z])(id|key|index|row|number|no|unnamed.*))$|[a-z](I[dD]|Number)$"
)


@dataclass(frozen=True)
class EntityColumn:
    """`is_name` is for a column of names or running numbers, which teaches a model nothing.

    `strength` is the share of the rows that repeat, times how much more they agree on the label.
    """

    name: str
    groups: Indices
    is_name: bool
    strength: float


def find_entity_columns(
    sample: Sample, pool: Subsample | None, skipped: Collection[str]
) -> list[EntityColumn]:
    """The strongest first. Its values repeat among the labeled rows, and the pool has others."""
    found = []
    for name, column, is_text, position in _columns(sample, skipped):
        codes, distinct = pd.factorize(column, sort=True)
        if len(distinct) < _MIN_ENTITIES or len(distinct) == np.sum(codes >= 0):
            continue
        sizes = np.bincount(codes[codes >= 0])
        is_rare = sizes <= _COMMON * len(sample)
        repeats = is_rare & (sizes > 1)
        share = sizes[repeats].sum() / len(sample)
        if repeats.sum() < _MIN_ENTITIES or share < _MIN_SHARE:
            continue
        within, around = _disagreements(codes, sample.labels, repeats)
        is_clear = around - within > 3 * np.sqrt(around)
        is_many = len(sizes) >= _MIN_ENTITIES_ALONE and sizes.mean() <= _MOST_ROWS_ALONE
        is_entity = is_clear and (position is None or (is_many and within < around / 10))
        if pool is not None and position is not None:
            met = pd.Index(pool.matrix[:, position]).isin(distinct[is_rare]).mean() / share
            is_new = (
                np.mean(pool.unseen[:, position]) > share / 2
                if is_text
                else (is_clear and within < around / 3) or holds_codes(column, sample.labels)
            )
            is_entity = (is_new and met < 1 / 3) or (is_entity and met < 3 / 4)
        if is_entity:
            groups = np.where((codes >= 0) & is_rare[codes], codes, -2 - np.arange(len(codes)))
            is_name = is_text or is_dense(distinct)
            found.append(EntityColumn(name, groups, is_name, share * (1 - within / (around or 1))))
    return sorted(found, key=lambda column: (-round(column.strength, 1), not column.is_name))


def _columns(
    sample: Sample, skipped: Collection[str]
) -> Iterator[tuple[str, Floats, bool, int | None]]:
    """Each feature with its position, and then the columns that the model does not read."""
    features = sample.features
    for position, feature in enumerate(features.contract.features):
        if feature.column not in skipped and not feature.is_derived:
            yield feature.name, features.matrix[:, position], feature.is_categorical, position
    for name in features.frame.columns.drop([*features.contract.inputs, *skipped], errors="ignore"):
        codes = pd.factorize(values.as_text(features.frame[name]), sort=True)[0]
        yield name, np.where(codes < 0, np.nan, codes), True, None


def _disagreements(codes: Indices, labels: Flags, repeats: Flags) -> tuple[float, float]:
    """How many repeated values have two labels in a pair of their rows, and how many would if the
    pair's second row had the next value instead. A mere trend in the column makes both alike.
    """
    sizes, positives = (np.bincount(codes[codes >= 0], w) for w in (None, labels[codes >= 0]))
    rate = positives / sizes
    within = 2 * rate * (1 - rate) * sizes / (sizes - 1).clip(1)
    beside = np.roll(rate, 1)
    around = rate * (1 - beside) + beside * (1 - rate)
    pairs = np.where(repeats, sizes - 1, 0).clip(max=3)
    return float(pairs @ within), float(pairs @ around)


def leave_out_row_ids(sample: Sample, meant: Collection[str]) -> tuple[Sample, list[Finding]]:
    """Unless they are `meant` as features, or nothing else is left to learn from."""
    features = sample.features.contract.features
    names = [
        feature.name
        for feature, column in zip(features, sample.features.matrix.T, strict=True)
        if feature.is_number
        and feature.name not in meant
        and _is_row_id(feature.name, column, sample.labels)
    ]
    if len(sample) < _MIN_ROWS or len(names) in (0, len(features)):
        return sample, []
    cause = "it looks like a row id, which teaches only the file's order (trusted_columns)"
    findings = [Finding("warning", f"Column {name!r} is left out: {cause}.") for name in names]
    return sample.without(names), findings


def _is_row_id(name: str, column: Floats, labels: Flags) -> bool:
    is_filled = np.isfinite(column)
    column, labels = column[is_filled], labels[is_filled]
    if is_filled.mean() < _NEARLY_ALL or (column % 1).any():
        return False
    distinct = np.unique(column)
    if _PLAIN_ID_NAME.search(name):  # a customer may have a few rows
        return len(distinct) > len(column) / 2
    if len(distinct) < _NEARLY_ALL * len(column):
        return False
    # A measurement thins out towards its ends, and a count does not.
    quarters = np.diff(np.quantile(column, np.linspace(0, 1, 5)))
    is_even = quarters.max() < 1.8 * quarters.min()
    follows_label = np.count_nonzero(np.diff(labels[column.argsort()])) == 1
    is_count = (np.diff(column) >= 0).all() or follows_label or _ID_NAME.search(name)
    return is_dense(distinct) or bool(is_even and is_count)


def is_dense(distinct: Floats) -> bool:
    """Whole numbers with few holes, as running numbers are."""
    is_whole = np.isfinite(distinct).all() and not (distinct % 1).any()
    return bool(is_whole and np.ptp(distinct) < 2 * len(distinct))
