"""Where the features of a row that has a verdict are found."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fbetacut.core.base.hashing import HashSet, hash_text
from fbetacut.core.features.dates import day_number
from fbetacut.decisions.record import Record
from fbetacut.schemas.tables.record import INPUT, as_ids
from fbetacut.schemas.tables.selection import Chosen, Naming


@dataclass(frozen=True)
class Found:
    """Position by position, `about` holds each row's `id` and `key`, the `day` of its decision, and
    the `round` and `chance` with which it was selected.

    `is_recorded` rows are as a model has read them.
    """

    rows: pd.DataFrame
    about: pd.DataFrame
    is_recorded: bool = False

    @classmethod
    def of(
        cls, rows: pd.DataFrame, ids: pd.Series, is_recorded: bool = False, **known: object
    ) -> "Found":
        about = {"id": ids, "key": hash_text(ids), "day": np.nan, "round": 0, "chance": np.nan}
        frames = (each.reset_index(drop=True) for each in (rows, pd.DataFrame(about | known)))
        return cls(next(frames), next(frames), is_recorded)

    def take(self, rows: pd.Series | np.ndarray) -> "Found":
        return Found(self.rows[rows], self.about[rows], self.is_recorded)


def in_table(frames: Sequence[pd.DataFrame], naming: Naming) -> list[Found]:
    return [Found.of(frame, as_ids(frame[naming.id])) for frame in frames]


def in_selections(chosen: Sequence[Chosen], wanted: HashSet) -> list[Found]:
    found = (
        Found.of(
            each.rows,
            each.draws["id"],
            round=each.selection.round,
            day=each.draws["day"],
            chance=each.draws["chance"].where(each.draws["score"].notna()),
        )
        for each in chosen
    )
    return [each.take(wanted.holds(each.about["key"].to_numpy())) for each in found]


def in_record(
    record: Record, wanted: pd.DataFrame, last_mature_day: int, weight: str | None
) -> Iterator[Found]:
    """Each id's last decision before its label, and a mature one if there is any.

    The features are those of that day: today's may well show the outcome.
    """
    batches = [batch for batch in reversed(record.batches()) if batch.has_inputs]
    for batch in sorted(batches, key=lambda batch: day_number(batch.date) > last_mature_day):
        if (due := wanted[wanted["day"] >= (day := day_number(batch.date))]).empty:
            continue
        for rows in record.rows_of(batch, HashSet.of(due["key"].to_numpy())):
            inputs = rows.loc[:, rows.columns.str.startswith(INPUT)]
            inputs = inputs.rename(columns=lambda name: name.removeprefix(INPUT))
            if weight and "weight" in rows:
                inputs[weight] = rows["weight"]
            yield (found := Found.of(inputs, rows["id"], True, day=day))
            wanted = still_wanted(wanted, found.about["id"])


def still_wanted(wanted: pd.DataFrame, found: Collection[str]) -> pd.DataFrame:
    return wanted[~wanted["id"].isin(found)]
