"""One labeled table, of the job's own and the rows that have a verdict."""

import hashlib
from dataclasses import replace

import numpy as np
import pandas as pd

from fbetacut.core.base.findings import Finding, counted, quoted
from fbetacut.core.base.hashing import hash_cells
from fbetacut.core.features import values
from fbetacut.core.features.labels import read_labels
from fbetacut.core.features.spelling import match_names
from fbetacut.core.features.table import Layout, Stretch, Table
from fbetacut.errors import InputError
from fbetacut.labeling.feed import Feed
from fbetacut.labeling.sources import Found
from fbetacut.schemas.settings.flows import TrainSettings
from fbetacut.schemas.tables.selection import Naming
from fbetacut.schemas.tables.stacking import stack_rows


def corrected(
    labeled: Table, about: pd.DataFrame, verdicts: pd.DataFrame, target: str
) -> tuple[Table, list[Finding]]:
    """A verdict fills a blank of the labeled table, or corrects its label."""
    if about.empty:
        return labeled, []
    cells = labeled.frame.get(target, pd.Series(index=labeled.frame.index, dtype="str"))
    before, new = values.as_text(cells, frozenset()), about["key"].map(verdicts["label"])
    both = read_labels(pd.concat([before[about.index], new], ignore_index=True)).cells
    old, later = both[: len(new)].to_numpy(), both[len(new) :].to_numpy()
    changed = int(np.sum(pd.notna(old) & (old != later)))
    frame = labeled.frame.assign(**{target: new.reindex(before.index).fillna(before)})
    message = f"Verdicts correct {counted(changed, 'label')} of the labeled table."
    return replace(labeled, frame=frame), [Finding("note", message)] * bool(changed)


def stacked(
    labeled: Table | None,
    parts: list[Found],
    verdicts: pd.DataFrame,
    feed: Feed,
    settings: TrainSettings,
    findings: list[Finding],
) -> tuple[Table, pd.DataFrame]:
    """The order of the feed's rows has no say in the table's."""
    naming, parts = feed.naming, [part for part in parts if len(part.rows)]
    if not (parts or labeled):
        said = " ".join(finding.message for finding in findings if "verdict" in finding.message)
        raise InputError(f"{feed.table.name}: no verdict can be learned from yet. {said}".strip())
    parts.sort(key=lambda part: part.is_recorded)
    first = labeled.frame if labeled else parts[0].rows
    names = [*dict.fromkeys([*first.columns, *([] if labeled else [naming.id]), naming.target])]
    for part in [] if labeled else [part for part in parts if not part.is_recorded]:
        names += part.rows.columns.drop([*match_names(names, part.rows.columns).values()]).tolist()
    if not labeled and settings.id is None:
        names.remove(naming.id)

    def with_verdicts(part: Found) -> pd.DataFrame:
        there = match_names([*names, naming.id], part.rows.columns)
        rows = part.rows.rename(columns={theirs: ours for ours, theirs in there.items()})
        labels = part.about["key"].map(verdicts["label"])
        return rows.assign(**{naming.id: part.about["id"], naming.target: labels})

    frames = [*map(with_verdicts, parts)]
    # Blanks for some rows would tell the model where a row came from.
    lacking = [n for n in names if n not in settings.drop and any(n not in f for f in frames)]
    if lacking:
        remedy = (
            "To have scoring record a column that is no feature yet, list it under record.columns."
            if any(part.is_recorded for part in parts)
            else "To learn from it, pass all these rows with that column as the labeled table."
        )
        message = f"Left out: column {quoted(lacking)}, which some rows with a verdict lack."
        findings = [*findings, Finding("warning", f"{message} {remedy}")]
    names = [name for name in names if name not in lacking]
    recorded = sum(part.is_recorded for part in parts)
    frames = [each.reindex(columns=names) for each in ([first] if labeled else []) + frames]
    split = len(frames) - recorded
    frame = stack_rows(frames[:split], frames[split:], settings.read)

    start = len(first) if labeled else 0
    about = pd.concat(
        [part.about for part in parts] or [Found.of(first[:0], feed.labels[:0]).about]
    )
    about = about.set_axis(range(start, len(frame)))
    # Random rounds come first, as the check of the labels against the pool expects.
    about = about.assign(late=about["round"] == 0).sort_values(["late", "round", "id"])
    frame = frame.loc[[*range(start), *about.index]].reset_index(drop=True)
    places = _places(feed.table, about["key"].map(verdicts["row"]).to_numpy(), start)
    digest = hashlib.sha256(hash_cells(frame).tobytes() + repr(names).encode())
    notes = (replace(finding, source=feed.table.name) for finding in findings)
    base = labeled or Table(frame, feed.table.name, layout=Layout(tuple(names), naming.target))
    own = base.stretches or (Stretch(0, "row", range(1, start + 1)),)
    table = replace(
        base,
        frame=frame,
        fingerprint=digest.hexdigest(),
        notes=(*base.notes, *notes),
        stretches=(*own, *places) if labeled else places,
    )
    return table, about.set_axis(range(start, len(frame)))


def _places(feed: Table, rows: np.ndarray, start: int) -> tuple[Stretch, ...]:
    """A fault in a joined row is shown at its verdict."""
    places = (feed.locate(row).rpartition(" ") for row in rows)
    return tuple(
        Stretch(at, f"the row of the verdict in {unit}", np.array([int(number.replace(",", ""))]))
        for at, (unit, _, number) in enumerate(places, start)
    )


def with_draws(
    added: pd.DataFrame, table: Table, labeled: Table | None, found: list[Found], naming: Naming
) -> pd.DataFrame:
    """Rows of the labeled table may have been selected too."""
    draws = added[["round", "chance"]].reindex(table.frame.index)
    selected = [each.about for each in found if each.about["round"].any()]
    if labeled and selected:
        by_key = pd.concat(selected).drop_duplicates("key").set_index("key")[["round", "chance"]]
        keys = naming.keys(labeled.calling([naming.id]).frame)
        draws.iloc[: len(keys)] = by_key.reindex(keys).to_numpy()
    return draws.fillna({"round": 0})
