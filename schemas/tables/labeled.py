"""Check a labeled table, and turn it into a sample to learn from or to measure on."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pandera.pandas as pa

from fbetacut.core.base.findings import Finding, InvalidDataError, has_errors
from fbetacut.core.features import values
from fbetacut.core.features.contract import FeatureContract
from fbetacut.core.features.encoded import Features
from fbetacut.core.features.inference import Stated, infer_contract
from fbetacut.core.features.labels import Classes
from fbetacut.core.features.reading import read_features
from fbetacut.core.features.table import Table
from fbetacut.core.sample import Labels, Rows, Sample
from fbetacut.core.screening.id_columns import leave_out_row_ids
from fbetacut.schemas.settings.flows import RecipeSettings
from fbetacut.schemas.tables import checks
from fbetacut.schemas.tables.features import check_features, feature_findings, weight_column
from fbetacut.schemas.tables.labels import CheckedLabels, check_labels

_FEW_POSITIVES = 30


@dataclass(frozen=True)
class CheckedLabeled:
    """`sample` is None where the findings hold an error."""

    contract: FeatureContract
    classes: Classes | None
    sample: Sample | None
    unlabeled: pd.DataFrame
    findings: list[Finding]


def check_labeled(table: Table, settings: RecipeSettings) -> CheckedLabeled:
    """Fixes the feature contract that every later table is held to."""
    read = settings.read
    table = table.calling([*settings.roles.values(), *settings.drop, *read.columns])
    if settings.target not in table.frame:
        message = checks.missing_column(settings.target, "the label", table)
        raise InvalidDataError([*table.findings, Finding("error", message, table.name)])
    labels = check_labels(table, settings)
    is_labeled = ~np.isnan(labels.labels)

    not_features = [*settings.roles.values(), *settings.drop]
    candidates = table.frame.drop(columns=not_features, errors="ignore")
    if is_labeled.any() and not is_labeled.all():
        candidates = candidates[is_labeled]
    stated = Stated(read.columns, read.notations, tuple(read.missing), table.layout.index)
    contract, findings = infer_contract(candidates, stated)
    layout = replace(table.layout, columns=tuple(table.frame.columns), target=settings.target)
    contract = replace(contract, layout=layout)
    if not contract.features:
        findings.append(Finding("error", "No column is left to learn from. Add features."))
    named = {name: checks.column(purpose="named by --drop") for name in settings.drop}
    named |= {name: checks.column(purpose="named in read.columns") for name in read.columns}
    findings = [
        *table.findings,
        *findings,
        *labels.findings,
        *feature_findings(read_features(table, contract)),
        *checks.run(pa.DataFrameSchema(named), table),
        *checks.run(_role_schema(settings, contract, training=True), table, is_labeled),
    ]

    sample = None
    if not has_errors(findings):
        sample = _sample(table, contract, labels, settings)
        meant = [*settings.learning.trusted_columns, *settings.read.numbers]
        sample, on_ids = leave_out_row_ids(sample, meant)
        contract, findings = sample.features.contract, [*findings, *on_ids, *_remarks(sample)]
    findings = [replace(finding, source=table.name) for finding in findings]
    return CheckedLabeled(contract, labels.classes, sample, table.frame[~is_labeled], findings)


def check_test(
    table: Table, labeled: CheckedLabeled, settings: RecipeSettings
) -> tuple[Sample | None, list[Finding]]:
    table = table.calling(settings.roles.values())
    findings = check_features(table, labeled.contract)
    if settings.target not in table.frame:
        message = checks.missing_column(settings.target, "the label", table)
        return None, [*findings, Finding("error", message, table.name)]
    if labeled.classes is None:
        return None, findings
    labels = check_labels(table, settings, labeled.classes)
    schema = _role_schema(settings, labeled.contract, training=False)
    findings += [*labels.findings, *checks.run(schema, table, ~np.isnan(labels.labels))]
    if has_errors(findings) or labeled.sample is None:
        return None, findings
    return _sample(table, labeled.contract, labels, settings), findings


def _role_schema(
    settings: RecipeSettings, contract: FeatureContract, *, training: bool
) -> pa.DataFrameSchema:
    filled = checks.cells(
        lambda c: ~values.is_blank(c), "has blanks", "Every labeled row needs one."
    )
    unique = checks.cells(
        lambda c: (values.as_text(c).isna() | ~values.as_text(c).duplicated(keep=False)).to_numpy(),
        "repeats ids",
        "Remove the duplicates or, if these rows belong together, pass the column as --group.",
    )
    ordered = checks.cells(
        lambda c: np.isfinite(values.as_times(c, contract.usual("datetime"))),
        "must hold dates or ordered numbers",
        "Give every labeled row a date like 2025-01-31 or, for 01/02/2025, set read.day_first.",
    )
    columns = {
        settings.group: checks.column(filled, purpose="the group", required=training),
        settings.id: checks.column(filled, unique, purpose="the id", required=training),
        settings.time: checks.column(ordered, purpose="the time", required=training),
        settings.weight: weight_column(required=training, decimal_comma=contract.usual("number")),
    }
    return pa.DataFrameSchema({name: c for name, c in columns.items() if name is not None})


def _sample(
    table: Table, contract: FeatureContract, labels: CheckedLabels, settings: RecipeSettings
) -> Sample:
    is_labeled = ~np.isnan(labels.labels)
    frame = table.frame[is_labeled]
    weights, groups, times, ids = (
        frame.get(name) for name in (settings.weight, settings.group, settings.time, settings.id)
    )
    rows = Rows(
        Features(frame, contract),
        None if groups is None else pd.factorize(values.as_text(groups))[0],
        None if times is None else values.as_times(times, contract.usual("datetime")),
        None if ids is None else values.as_text(ids),
    )
    if weights is not None:
        weights = values.as_numbers(weights, contract.usual("number"))
    return Sample(rows, Labels.of(labels.labels[is_labeled] == 1, weights))


def _remarks(sample: Sample) -> list[Finding]:
    remarks, positives = [], int(sample.labels.sum())
    if not (sample.weights[sample.labels].any() and sample.weights[~sample.labels].any()):
        remarks.append(
            Finding("error", "Every row of one class has a weight of 0. Both must count.")
        )
    if positives < _FEW_POSITIVES:
        message = f"With {positives} positives every figure is rough; aim for {_FEW_POSITIVES}."
        remarks.append(Finding("warning", message))
    return remarks
