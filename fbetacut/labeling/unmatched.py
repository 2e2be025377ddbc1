"""Verdicts on ids that nothing holds. The rows that they were meant for pass as unreviewed."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import pandas as pd

from fbetacut.core.base.findings import Finding, counted, quoted
from fbetacut.core.base.hashing import Hashes, HashSet, hash_text
from fbetacut.decisions.record import Record
from fbetacut.schemas.tables.selection import Chosen


def unmatched_verdicts(
    verdicts: pd.DataFrame,
    chosen: Sequence[Chosen],
    in_tables: Callable[[HashSet], Iterable[Hashes]],
    record: Record,
    source: str,
) -> list[Finding]:
    """`verdicts` are as `Feed.wanted` gives them. Nothing more is read once all are found."""
    left = verdicts

    def places() -> Iterator[Hashes]:
        yield from (hash_text(each.draws["id"]) for each in chosen)
        yield from in_tables(HashSet.of(left["key"].to_numpy()))
        yield from map(record.id_hashes, reversed(record.batches()))

    unread = places()
    while len(left) and (keys := next(unread, None)) is not None:
        left = left[~left["id"].isin(left["id"][left["key"].isin(keys)])]
    if not len(ids := left["id"].unique()):
        return []
    message = (
        f"{len(ids):,} of {counted(verdicts['id'].nunique(), 'verdict')} are on ids that no "
        f"selection, recorded decision or row of {source} holds, such as {quoted(ids[:2])}. If "
        "they are misspelled, their rows count as not reviewed."
    )
    return [Finding("warning", message)]
