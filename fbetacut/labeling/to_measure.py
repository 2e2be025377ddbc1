"""Draw a sample to measure by from the recorded decisions."""

from collections.abc import Callable, Collection, Sequence

import numpy as np
import pandas as pd

from fbetacut.core.base.hashing import Hashes, HashSet, hash_cells, hash_text
from fbetacut.core.features.contract import FeatureContract
from fbetacut.core.features.dates import day_number
from fbetacut.core.features.settings import ColumnReading
from fbetacut.core.labeling.measuring import Queue
from fbetacut.decisions.record import Record
from fbetacut.errors import InputError
from fbetacut.labeling.shortlist import contents_of
from fbetacut.registry.versions import Registry, Version
from fbetacut.schemas.tables.selection import Chosen, Naming
from fbetacut.schemas.tables.stacking import stack_rows

# Of the rows that are next in turn, this many times the count are fetched, for the copies' sake.
_SPARE = 4


def decisions_on(keys: HashSet, version: Version, record: Record, source: str) -> pd.DataFrame:
    """Each id's latest decision by this version, or by one that differs in its threshold alone."""
    trained_in = version.tags.get("trained_in")
    same = {
        v.number
        for v in Registry(version.model).versions()
        if v.tags.get("trained_in") == trained_in
    }
    # One slot for each key, in small types, so that ten million take some 200 MB.
    kinds = {"score": np.float32, "flag": np.int8, "weight": np.float32, "day": np.int32}
    slots = {name: np.zeros(len(keys), kind) for name, kind in kinds.items()}
    is_filled, is_weighted = np.zeros(len(keys), bool), True
    batches = (batch for batch in reversed(record.require_batches()) if batch.version in same)
    for batch, part in ((each, part) for each in batches for part in reversed(each.parts)):
        if is_filled.all():
            break
        one = batch.model_copy(update={"parts": [part]})
        rows = record.read(one, ["id", "score", "flag", "weight"]).dropna(subset="id")
        order = (own := hash_text(rows["id"])).argsort(kind="stable")
        places = keys.hashes.searchsorted(own := own[order]).clip(max=len(keys) - 1)
        is_new = (keys.hashes[places] == own) & ~is_filled[places]
        rows = rows.iloc[order[is_new]].assign(day=day_number(batch.date))
        for name in slots.keys() & {*rows}:
            slots[name][places[is_new]] = rows[name]
        is_filled[places[is_new]] = True
        is_weighted &= rows.empty or "weight" in rows
    if not is_filled.any():
        raise InputError(
            f"The record has no decision of {version} on a row of {source}, so there is nothing "
            "to measure. Run `fbetacut score` on that table first, with its id column."
        )
    weights = slots["weight"] if is_weighted else np.ones(len(keys), np.int8)
    decisions = pd.DataFrame(slots | {"weight": weights, "key": keys.hashes}, copy=False)
    return decisions if is_filled.all() else decisions[is_filled]


def trained_after(model: str, among: Collection[int], measured: int) -> frozenset[int]:
    """A later version that only has another threshold has learned nothing new."""
    if not (later := frozenset(number for number in among if number > measured)):
        return later
    fits = {v.number: v.tags.get("trained_in", v.run_id) for v in Registry(model).versions()}
    earlier = {fit for number, fit in fits.items() if number <= measured}
    return frozenset(number for number in later if fits.get(number) not in earlier)


def draw_sample(
    decisions: pd.DataFrame,
    labeled: HashSet,
    earlier: Sequence[Chosen],
    count: int,
    beta: float,
    seeds: tuple[int, ...],
    fetch: Callable[[Hashes], tuple[pd.DataFrame, Hashes]],
) -> tuple[pd.DataFrame, pd.DataFrame, pd.Series]:
    """The rows, their draws as in `Chosen`, and every decision's chance by its key.

    `fetch` gives the rows of some keys, and the hashes of their contents.
    """
    is_free = ~labeled.holds(keys := decisions["key"].to_numpy())
    queue = Queue.of(decisions, is_free, beta, *seeds, most=_SPARE * count)
    rows, contents = fetch(keys[queue.order[: _SPARE * count]])
    places, chances = queue.draw(contents, count)
    # Rows of earlier samples keep the chance that they would have had, and the audit adds these up.
    samples = (each for each in earlier if each.selection.purpose == "measure")
    sampled = HashSet.of(*(hash_text(each.draws["id"]) for each in samples))
    chances[~is_free & ~sampled.holds(keys)] = 1
    drawn = queue.order[places := np.random.default_rng(seeds).permutation(places)]
    draws = decisions.iloc[drawn][["score", "day"]].assign(chance=chances[drawn]).astype(float)
    return rows.iloc[places], draws, pd.Series(chances, pd.Index(keys, copy=False), copy=False)


def in_order_of(
    keys: Hashes,
    found: Sequence[pd.DataFrame],
    naming: Naming,
    contract: FeatureContract,
    reading: ColumnReading,
) -> tuple[pd.DataFrame, Hashes]:
    """One row for each key, and the hashes of their contents."""
    rows = stack_rows([each.reindex(columns=found[0].columns) for each in found], [], reading)
    rows = rows.set_axis(naming.keys(rows))
    rows = rows[~rows.index.duplicated(keep="last")].loc[keys]
    if len(contents := contents_of(rows, contract, naming)):
        return rows, contents
    return rows, hash_cells(rows.drop(columns=naming.id))  # the table lacks some features
