"""What a valid label column looks like."""

from dataclasses import dataclass

import numpy as np
import pandera.pandas as pa

from fbetacut.core.base.arrays import Floats
from fbetacut.core.base.findings import Finding, counted, listed, quoted
from fbetacut.core.features.labels import Classes, LabelColumn, read_labels
from fbetacut.core.features.table import Table
from fbetacut.schemas.settings.flows import RecipeSettings
from fbetacut.schemas.tables import checks


@dataclass(frozen=True)
class CheckedLabels:
    """`labels` is 1, 0, or NaN for an unlabeled row. `classes` is None if they are unclear."""

    labels: Floats
    classes: Classes | None
    findings: list[Finding]


def check_labels(
    table: Table, settings: RecipeSettings, known: Classes | None = None
) -> CheckedLabels:
    """A test set is held to the classes that are `known` from training."""
    labels = read_labels(table.frame[settings.target], settings.read.missing)
    wanted = known.positive if known else settings.positive
    positive = labels.plain_positive() if wanted is None else labels.find(wanted)
    others = [name for name in labels.spellings if name != positive]
    negative = labels.find(known.negative) if known else next(iter(others), None)

    rules = _class_checks(labels, wanted, positive, negative)
    if not rules and positive is not None:
        rules = _size_checks(labels, positive, 1 if known else settings.min_class_rows)
    schema = pa.DataFrameSchema({settings.target: checks.column(*rules, purpose="the label")})
    findings = checks.run(schema, table)

    for spellings in labels.spellings.values():
        if len(spellings) > 1:
            message = f"The labels {quoted(spellings)} are read as one class."
            findings.append(Finding("warning", message, table.name))
    encoded = labels.encode(positive or "")
    if positive is None or negative is None:
        return CheckedLabels(encoded, None, findings)
    return CheckedLabels(encoded, Classes(labels.shown(positive), labels.shown(negative)), findings)


def _class_checks(
    labels: LabelColumn, wanted: str | None, positive: str | None, negative: str | None
) -> list[pa.Check]:
    """The check that explains why these are not two known classes; none if they are."""
    counts = labels.classes.value_counts()
    held = listed(
        (f"{labels.shown(name)!r} ({counted(n, 'row')})" for name, n in counts.items()), 10
    )
    if len(counts) < 2:
        fault = f"holds only one class, {held}" if len(counts) else "holds no labels"
        remedy = "Both classes are needed. A blank means unlabeled, so write the negatives out."
        return [checks.whole(lambda _: len(counts) >= 2, fault, remedy)]
    if len(counts) > 2:
        two = [positive, negative] if positive and negative else list(counts.index[:2])
        return [
            checks.cells(
                lambda _: (labels.classes.isna() | labels.classes.isin(two)).to_numpy(),
                f"must hold two classes, but holds {len(counts):,} values, {held}. See",
                "Correct the other values, or leave them blank to mean unlabeled.",
            )
        ]
    if positive is None or negative is None:
        if wanted is None:
            fault = f"holds {held}, and it is not plain which to flag"
        elif positive is None:
            fault = f"holds {held}, but not the positive class {wanted!r}"
        else:
            fault = f"holds {held}, which are not the classes of training"
        remedy = "Name the class to flag with --positive, and spell the classes alike everywhere."
        return [checks.whole(lambda _: None not in (positive, negative), fault, remedy)]
    return []


def _size_checks(labels: LabelColumn, positive: str, needed: int) -> list[pa.Check]:
    encoded = labels.encode(positive)

    def enough(label: int, noun: str) -> pa.Check:
        rows = int(np.sum(encoded == label))
        fault = f"has only {counted(rows, noun)}, and at least {needed} are needed"
        return checks.whole(lambda _: rows >= needed, fault, "Label more rows.")

    return [enough(1, "positive"), enough(0, "negative")]
