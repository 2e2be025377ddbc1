"""A history cut into periods, and the rows that were known before each."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from fbetacut.core.base.arrays import Floats, Indices
from fbetacut.core.base.findings import counted
from fbetacut.core.features.encoded import Features
from fbetacut.core.features.inference import infer_contract
from fbetacut.core.features.settings import ColumnReading
from fbetacut.core.sample import Labels, Rows, Sample
from fbetacut.errors import InputError

_USUAL_PERIODS, _FEWEST_PERIODS = 20, 3


@dataclass(frozen=True)
class Timeline:
    """One entry for each row. `labels` is NaN for an unlabeled one, and `days` without dates.

    `frame` holds the `inputs` in plain types, and the id and group columns. `texts` are the
    inputs that are free text. A label is known once `delay` whole periods and `wait` days have
    passed.
    """

    frame: pd.DataFrame
    inputs: list[str]
    labels: Floats
    weights: Floats
    groups: Indices | None
    times: Floats
    days: Floats
    periods: Indices
    names: list[str]
    delay: int = 0
    wait: int = 0
    texts: tuple[str, ...] = ()

    @property
    def scored(self) -> range:
        """The first fifth is the warm-up."""
        return range(max(len(self.names) // 5, 1), len(self.names))

    @cached_property
    def has_dates(self) -> bool:
        return not np.isnan(self.days).any()

    def rows_of(self, period: int) -> Indices:
        return np.flatnonzero(self.periods == period)

    def known_before(self, period: int) -> Indices:
        is_known = (self.periods < period - self.delay) & ~np.isnan(self.labels)
        if self.wait:
            is_known &= self.days <= self.days[self.rows_of(period)].min() - self.wait
        return np.flatnonzero(is_known)

    def sample(self, rows: Indices) -> Sample:
        """With a contract of its own, which knows no category of a later date."""
        frame = self.frame.iloc[rows]
        text = frame[self.inputs].select_dtypes("str").columns
        stated = ColumnReading(columns={n: "text" if n in self.texts else "category" for n in text})
        contract, _ = infer_contract(frame[self.inputs], stated)
        if not contract.features:
            raise InputError("No column has values yet.")
        groups = (
            None if self.groups is None else np.unique(self.groups[rows], return_inverse=True)[1]
        )
        return Sample(
            Rows(Features(frame, contract), groups, self.times[rows], stakes=self.weights[rows]),
            Labels.of(self.labels[rows] == 1, self.weights[rows]),
        )


def cut_periods(times: Floats, count: int | None) -> Indices:
    """Each row's period. They are as equal in size as they can be, with equal times together."""
    distinct, level, sizes = np.unique(times, return_inverse=True, return_counts=True)
    count = count or max(min(len(distinct), _USUAL_PERIODS), _FEWEST_PERIODS)
    if len(distinct) < count:
        remedy = "Lower --periods" if len(distinct) >= _FEWEST_PERIODS else "Add earlier rows"
        raise InputError(
            f"Too few periods: the time column has {counted(len(distinct), 'distinct value')}, and "
            f"the backtest needs {count}. {remedy}, or use a finer time column."
        )
    ends, starts = sizes.cumsum(), [0]
    for left in range(count, 1, -1):
        done = ends[starts[-1]] - sizes[starts[-1]]
        nearest = np.abs(ends - done - (len(times) - done) / left).argmin() + 1
        starts.append(int(np.clip(nearest, starts[-1] + 1, len(distinct) - left + 1)))
    return np.searchsorted(starts, level, side="right") - 1
