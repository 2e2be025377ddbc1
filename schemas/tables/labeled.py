"""Check a labeled table, and turn it into a sample to learn from or to measure on."""

from dataclasses import dataclass, replace

import pandas as pd
import pandera.pandas as pa

from fbetacut.core.base.findings import Finding, InvalidDataError, has_errors
from fbetacut.core.features.contract import FeatureContract
from fbetacut.core.features.labels import Classes, LabelColumn
from fbetacut.core.features.reading import read_features
from fbetacut.core.features.table import Table
from fbetacut.core.sample import Labels, Sample
from fbetacut.core.screening.id_columns import leave_out_row_ids
from fbetacut.schemas.settings.flows import RecipeSettings
from fbetacut.schemas.tables import checks
from fbetacut.schemas.tables.contracts import contract_of_features, contract_of_scores
from fbetacut.schemas.tables.features import check_features, feature_findings
from fbetacut.schemas.tables.labels import check_labels
from fbetacut.schemas.tables.roles import read_rows, read_weights, role_schema

_FEW_POSITIVES = 30


@dataclass(frozen=True)
class CheckedLabeled:
    """`sample` is None where the findings hold an error."""

    contract: FeatureContract
    classes: Classes | None
    sample: Sample | None
    unlabeled: pd.DataFrame
    findings: list[Finding]


def check_labeled(
    table: Table, settings: RecipeSettings, draws: pd.DataFrame | None = None
) -> CheckedLabeled:
    """Fixes the feature contract that every later table is held to. `draws` are as in `Inputs`."""
    read = settings.read
    table = table.calling(settings.named_columns)
    if settings.target not in table.frame:
        message = checks.missing_column(settings.target, "the label", table)
        raise InvalidDataError([*table.findings, Finding("error", message, table.name)])
    labels, on_labels = check_labels(table, settings)
    is_labeled = labels.is_filled

    rows = table.frame[is_labeled] if is_labeled.any() and not is_labeled.all() else table.frame
    if settings.score_column is None:
        contract, findings = contract_of_features(rows, settings, table.layout.index)
    else:
        contract, findings = contract_of_scores(rows, settings, table)
    layout = replace(table.layout, columns=tuple(table.frame.columns), target=settings.target)
    contract = replace(contract, layout=layout)
    named = {name: checks.column(purpose="named by --drop") for name in settings.drop}
    named |= {name: checks.column(purpose="named in read.columns") for name in read.columns}
    findings = [
        *table.findings,
        *findings,
        *on_labels,
        *feature_findings(read_features(table, contract)),
        *checks.run(pa.DataFrameSchema(named), table),
        *checks.run(role_schema(settings, contract, training=True), table, is_labeled),
    ]

    sample = None
    if not has_errors(findings):
        sample = _sample(table, contract, labels, settings)
        if draws is not None and (draws := draws[is_labeled])["round"].any():
            rounds, chances = draws["round"].to_numpy(int), draws["chance"].to_numpy(float)
            sample = replace(
                sample, labeling=replace(sample.labeling, rounds=rounds, chances=chances)
            )
        meant = [*settings.screening.trusted_columns, *settings.read.numbers]
        sample, on_ids = leave_out_row_ids(sample, meant)
        contract, findings = sample.features.contract, [*findings, *on_ids, *_remarks(sample)]
    findings = [replace(finding, source=finding.source or table.name) for finding in findings]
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
    labels, on_labels = check_labels(table, settings, labeled.classes)
    schema = role_schema(settings, labeled.contract, training=False)
    findings += [*on_labels, *checks.run(schema, table, labels.is_filled)]
    if has_errors(findings) or labeled.sample is None:
        return None, findings
    return _sample(table, labeled.contract, labels, settings), findings


def _sample(
    table: Table, contract: FeatureContract, labels: LabelColumn, settings: RecipeSettings
) -> Sample:
    frame = table.frame[labels.is_filled]
    weights = read_weights(frame, contract, settings.weight)
    labeling = Labels.of(labels.values[labels.is_filled] == 1, weights)
    return Sample(read_rows(frame, contract, settings.roles), labeling)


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
