"""What a valid label column looks like: in training, in a test set and in an audit's feed."""

import datetime as dt
from dataclasses import replace

import numpy as np
import pandera.pandas as pa

from fbetacut.core.base.findings import Finding, counted, listed, quote, quoted
from fbetacut.core.features.labels import Classes, LabelColumn, last_mature_day, read_labels
from fbetacut.core.features.table import Table
from fbetacut.errors import InputError
from fbetacut.schemas.settings.flows import RecipeSettings
from fbetacut.schemas.tables import checks
from fbetacut.schemas.tables.days import as_days


def check_labels(
    table: Table, settings: RecipeSettings, known: Classes | None = None
) -> tuple[LabelColumn, list[Finding]]:
    """Both classes, and no other value. A test set is held to those `known` from training."""
    column = table.frame[settings.target]
    labels = read_labels(column, settings.read.missing, known or settings.positive)
    rules = _two_classes(labels, known.positive if known else settings.positive)
    rules = rules or _enough_of_each(labels, 1 if known else settings.min_class_rows)
    schema = pa.DataFrameSchema({settings.target: checks.column(*rules, purpose="the label")})
    findings = checks.run(schema, table)
    for spellings in labels.spellings.values():
        if len(spellings) > 1:
            message = f"The labels {quoted(spellings)} are read as one class."
            findings.append(Finding("warning", message, table.name))
    return labels, findings


def only_known_classes(labels: LabelColumn, known: Classes) -> pa.Check:
    """For labels that gather over time, and so may well lack a class."""
    fault = f"must hold {quote(known.positive)} or {quote(known.negative)}"
    return checks.flagged(labels.is_stray, fault, "Spell the classes as in training.")


def hold_back_young(table: Table, settings: RecipeSettings, today: dt.date) -> Table:
    """With blanks for the labels of rows that are not yet mature."""
    frame, wait = table.frame, settings.label_wait
    if not wait or settings.target not in frame:
        return table
    if settings.time not in frame:
        message = "label_wait needs a time column to tell a row's age, so every label is trusted."
        return replace(table, notes=(*table.notes, Finding("warning", message, table.name)))
    if np.isnan(days := as_days(frame[settings.time], settings)).all():
        raise InputError(
            f"{table.name}: label_wait counts days, but column {settings.time!r} holds no dates. "
            "Write them like 2025-01-31, or leave out label_wait."
        )
    is_young = np.floor(days) > last_mature_day(today, wait)
    if not (young := int(is_young.sum())):
        return table
    if is_young.all():
        raise InputError(
            f"{table.name}: on {today}, no row is older than the {wait} days of label_wait. Add "
            "earlier rows, or check the wait and --date."
        )
    message = f"Younger than label_wait, and so unlabeled for now: {counted(young, 'row')}."
    return replace(
        table,
        frame=frame.assign(**{settings.target: frame[settings.target].mask(is_young)}),
        fingerprint=f"{table.fingerprint}, {young} young",  # so that maturing counts as a change
        notes=(*table.notes, Finding("note", message, table.name)),
    )


def _two_classes(labels: LabelColumn, wanted: str | None) -> list[pa.Check]:
    """The check that explains why these are not two known classes; none if they are."""
    counts, positive, negative = labels.cells.value_counts(), labels.positive, labels.negative
    held = listed((f"{name!r} ({counted(n, 'row')})" for name, n in counts.items()), 10)
    if len(counts) < 2:
        fault = f"holds only one class, {held}" if len(counts) else "holds no labels"
        remedy = "Both classes are needed. A blank means unlabeled, so write the negatives out."
        return [checks.whole(lambda _: len(counts) >= 2, fault, remedy)]
    if len(counts) > 2:
        two = [positive, negative] if positive and negative else list(counts.index[:2])
        return [
            checks.flagged(
                labels.is_filled & ~labels.cells.isin(two).to_numpy(),
                f"must hold two classes, but holds {len(counts):,} values, {held}. See",
                "Correct the other values, or leave them blank to mean unlabeled.",
            )
        ]
    if labels.classes is None:
        if wanted is None:
            fault = f"holds {held}, and it is not plain which to flag"
        elif positive is None:
            fault = f"holds {held}, but not the positive class {wanted!r}"
        else:
            fault = f"holds {held}, which are not the classes of training"
        remedy = "Name the class to flag with --positive, and spell the classes alike everywhere."
        return [checks.whole(lambda _: labels.classes is not None, fault, remedy)]
    return []


def _enough_of_each(labels: LabelColumn, needed: int) -> list[pa.Check]:
    def enough(label: int, noun: str) -> pa.Check:
        rows = int(np.sum(labels.values == label))
        fault = f"has only {counted(rows, noun)}, and at least {needed} are needed"
        return checks.whole(lambda _: rows >= needed, fault, "Label more rows.")

    return [enough(1, "positive"), enough(0, "negative")]
