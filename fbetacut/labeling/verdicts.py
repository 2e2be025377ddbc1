"""Join verdicts to their rows' features, and account for each one that cannot be used."""

import datetime as dt
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from fbetacut.core.audit.joining import look_rounded
from fbetacut.core.base.findings import Finding, counted, listed, quoted, raise_on_errors
from fbetacut.core.base.hashing import HashSet, hash_text
from fbetacut.core.features import values
from fbetacut.core.features.labels import Classes, last_mature_day, read_labels
from fbetacut.core.features.spelling import match_names
from fbetacut.core.features.table import Table
from fbetacut.decisions.record import Record
from fbetacut.errors import InputError
from fbetacut.io.tables.label_feeds import PLAIN_ID
from fbetacut.labeling import sources
from fbetacut.labeling.feed import Feed
from fbetacut.labeling.joined_table import corrected, stacked, with_draws
from fbetacut.labeling.selections import Selections
from fbetacut.labeling.sources import Found
from fbetacut.schemas.settings.flows import TrainSettings
from fbetacut.schemas.tables.days import as_days
from fbetacut.schemas.tables.labels import check_labels
from fbetacut.schemas.tables.selection import Chosen, Naming

FindInPool = Callable[[Naming, HashSet], list[pd.DataFrame]]


@dataclass(frozen=True)
class Joined:
    """`draws` has the `round` and `chance` of each of the table's rows. `reviewed` are the ids that
    leave the pool.
    """

    table: Table
    draws: pd.DataFrame
    naming: Naming
    reviewed: HashSet


def join_verdicts(
    labeled: Table | None,
    settings: TrainSettings,
    today: dt.date,
    find_in_pool: FindInPool,
    naming: Naming | None = None,
) -> Joined:
    chosen, record = Selections.of(settings).read(), Record.of(settings)
    naming = naming or _naming(settings, chosen, record)
    # A job's first model comes before anything that could have been reviewed.
    is_first = labeled is not None and not chosen and not record.batches()
    feed = Feed.read(settings, naming, chosen, today, needs_files=not is_first)
    classes = _classes(labeled, feed, settings)
    own = labeled.calling([naming.id]).frame if labeled else pd.DataFrame()
    found = sources.in_table([own] if naming.id in own else [], naming)
    is_in_labeled = bool(found)
    found += _look_up(feed, found, chosen, record, settings, today, find_in_pool)

    known = HashSet.of(*(each.about["key"].to_numpy() for each in found))
    verdicts, findings = feed.latest(classes, known.hashes, today)
    findings += _unknown_ids(verdicts, known, found, chosen, feed.table.name)
    raise_on_errors([*(labeled.findings if labeled else ()), *findings])
    words = verdicts["label"].map({1: classes.positive, 0: classes.negative}).astype("str")
    verdicts = verdicts.assign(label=words, row=verdicts.index).set_index("key")

    parts, on_parts = _usable(found, verdicts, settings, today)
    findings += on_parts + _waiting(chosen, verdicts.index)
    reviewed = HashSet.of(*(each.about["key"].to_numpy() for each in parts))
    if labeled and is_in_labeled:
        labeled, on_labeled = corrected(labeled, parts.pop(0).about, verdicts, naming.target)
        findings += on_labeled
    table, draws = stacked(labeled, parts, verdicts, feed, settings, findings)
    return Joined(table, with_draws(draws, table, labeled, found, naming), naming, reviewed)


def _naming(settings: TrainSettings, chosen: Sequence[Chosen], record: Record) -> Naming:
    """Without an id among the settings, that of the last selection, or of the last decisions."""
    if settings.id is not None:
        return Naming(settings.id, settings.target)
    if chosen:
        return replace(chosen[-1].selection.naming, target=settings.target)
    batches = record.batches()
    return Naming(batches[-1].id_column if batches else PLAIN_ID, settings.target)


def _classes(labeled: Table | None, feed: Feed, settings: TrainSettings) -> Classes:
    """The labeled table's if it has both, and else those of all labels together."""
    read = partial(read_labels, missing=settings.read.missing, meant=settings.positive)
    labels = given = read(cells := values.as_text(feed.labels, frozenset()))
    if labeled and settings.target in labeled.frame:
        if classes := (own := read(labeled.frame[settings.target])).classes:
            return classes
        labels = read(pd.concat([cells, own.cells]))
        if len(own.spellings) > 1:
            raise_on_errors(check_labels(labeled, settings)[1])
        if len(labels.spellings) > 2 >= len(given.spellings):
            raise InputError(
                f"{labeled.name} has the label {quoted([*own.spellings])}, but {feed.table.name} "
                f"has {quoted([*given.spellings])}. Spell the two classes alike in both."
            )
    if labels.classes is None:
        raise_on_errors(check_labels(feed.table, settings)[1])
    assert labels.classes is not None
    return labels.classes


def _look_up(
    feed: Feed,
    found: list[Found],
    chosen: Sequence[Chosen],
    record: Record,
    settings: TrainSettings,
    today: dt.date,
    find_in_pool: FindInPool,
) -> list[Found]:
    """In the order of preference: as the reviewer saw a row, as it was scored, as it is today."""
    keys = HashSet.of((wanted := feed.wanted())["key"].to_numpy())
    selected = sources.in_selections(chosen, keys)
    for each in (*found, *selected):
        wanted = sources.still_wanted(wanted, each.about["id"])
    last_day = last_mature_day(today, settings.label_wait)
    recorded = sources.in_record(record, wanted, last_day, settings.weight)
    return [*selected, *recorded, *sources.in_table(find_in_pool(feed.naming, keys), feed.naming)]


def _unknown_ids(
    verdicts: pd.DataFrame, known: HashSet, found: list[Found], chosen: Sequence[Chosen], name: str
) -> list[Finding]:
    unknown = verdicts["id"][~known.holds(verdicts["key"].to_numpy())]
    if unknown.empty:
        return []
    ids = [*(each.draws["id"] for each in chosen), *(each.about["id"] for each in found)]
    examples = [each for part in ids for each in part.dropna()[:20]]
    like = f"; ids there look like {quoted(examples[:2])}" if examples else ""
    if look_rounded(unknown, examples):
        message = (
            f"Its ids have been rounded as numbers, such as {quoted(unknown[:2])}{like}. Save the "
            "id column as text, or have `select` write .xlsx."
        )
        return [Finding("error", message, name)]
    is_all = len(unknown) == len(verdicts)
    message = (
        f"{len(unknown):,} of {counted(len(verdicts), 'verdict')} are on ids that no selection, "
        f"recorded decision or table holds, such as {quoted(unknown[:2])}{like}. "
    ) + ("Check --model, --id and --pool." if is_all else "They are left out.")
    return [Finding("error" if is_all else "warning", message, name)]


def _waiting(chosen: Sequence[Chosen], answered: pd.Index) -> list[Finding]:
    """The only sign of a sheet that was saved elsewhere, or filled in the wrong column."""
    counts = {
        each.selection.round: int(np.sum(~np.isin(hash_text(each.draws["id"]), answered)))
        for each in reversed(chosen)
    }
    rounds = [f"{counted(rows, 'row')} of round {at}" for at, rows in counts.items() if rows]
    return [Finding("note", f"Still without a verdict: {listed(rounds)}.")] if rounds else []


def _usable(
    found: list[Found], verdicts: pd.DataFrame, settings: TrainSettings, today: dt.date
) -> tuple[list[Found], list[Finding]]:
    """Each verdict's row from the first place that has it whole, unless it is too young."""
    parts, left, young, undated = [], verdicts.index, 0, 0
    roles = [name for name in (settings.time, settings.group, settings.weight) if name]
    lacking: dict[int, list[str]] = {}
    for part in found:
        names = match_names(roles, part.rows.columns)
        keys = part.about["key"]
        is_own = keys.isin(left) & ~keys.duplicated(keep="last")
        if missing := [name for name in roles if name not in names]:
            lacking |= dict.fromkeys(keys[is_own], missing)
            is_own &= False
        left, days = left.difference(keys[is_own]), part.about["day"].to_numpy(float)
        if settings.label_wait and settings.time in names:
            dated = np.floor(as_days(part.rows[names[settings.time]], settings))
            days = np.where(np.isnan(days), dated, days)
        is_young = (days > last_mature_day(today, settings.label_wait)) & (settings.label_wait > 0)
        young, undated = (
            young + (is_own & is_young).sum(),
            undated + (is_own & np.isnan(days)).sum(),
        )
        parts.append(part.take(is_own & ~is_young))

    findings = []
    if young:
        message = f"Younger than label_wait, and so left out for now: {counted(young, 'verdict')}."
        findings.append(Finding("note", message))
    if undated and settings.label_wait:
        message = f"label_wait cannot tell the age of {counted(undated, 'verdict')}, now trusted."
        findings.append(Finding("warning", message))
    if unusable := [lacking[key] for key in left if key in lacking]:
        message = (
            f"Left out: {counted(len(unusable), 'verdict')} on rows that lack the column "
            f"{quoted(unusable[0])}. Pass a pool that has these rows with that column."
        )
        findings.append(Finding("warning", message))
    return parts, findings
