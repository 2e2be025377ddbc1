"""Bring the checks of a run's tables together, so that all findings come in one report."""

from collections.abc import Iterable
from dataclasses import dataclass

from fbetacut.core.base.findings import Finding, InvalidDataError, counted, has_errors
from fbetacut.core.columns.labels import Classes
from fbetacut.core.columns.table import Inputs, Table
from fbetacut.core.model.sample import Sample
from fbetacut.schemas.labeled import CheckedLabeled, check_labeled, check_test
from fbetacut.schemas.pool import check_pool_chunks, read_weights
from fbetacut.schemas.results import ValidationResult
from fbetacut.schemas.settings import TrainSettings


@dataclass(frozen=True)
class TrainingData:
    sample: Sample
    test: Sample | None
    classes: Classes
    findings: list[Finding]


def check_training_data(
    inputs: Inputs,
    labeled: CheckedLabeled,
    pool_findings: list[Finding],
    pool_rows: int,
    settings: TrainSettings,
) -> TrainingData:
    """The pool has been checked already, since it is not held in memory."""
    findings, test = [*labeled.findings, *pool_findings], None
    if inputs.test is not None:
        test, test_findings = check_test(inputs.test, labeled, settings)
        findings += test_findings
    if has_errors(findings) or labeled.sample is None or labeled.classes is None:
        raise InvalidDataError(findings)

    findings += _joining_the_pool(labeled, inputs.labeled.name)
    if (rows := pool_rows + len(labeled.unlabeled)) < len(labeled.sample):
        message = (
            f"The pool has {rows:,} rows, fewer than the {len(labeled.sample):,} labeled "
            "ones, so it is topped up with their out-of-fold scores."
        )
        findings.append(Finding("note", message))
    return TrainingData(labeled.sample, test, labeled.classes, findings)


def _joining_the_pool(labeled: CheckedLabeled, source: str) -> list[Finding]:
    message = f"The pool takes in {counted(len(labeled.unlabeled), 'row')} without a label."
    return [Finding("note", message, source)] if len(labeled.unlabeled) else []


def unlabeled_rows(labeled: CheckedLabeled, source: str, weight: str | None) -> Table:
    """The labeled table's rows without a label, which join the pool and need have no weight."""
    frame = labeled.unlabeled.reset_index(drop=True)
    if weight in frame:
        frame[weight] = read_weights(frame, labeled.contract, weight)
    return Table(frame, source)


def describe_inputs(
    inputs: Inputs, pool: Iterable[Table], settings: TrainSettings
) -> ValidationResult:
    """Check the tables as training would. A column that is no feature shows as ignored."""
    labeled = check_labeled(inputs.labeled, settings)
    found, rows = check_pool_chunks(pool, labeled.contract, settings.weight)
    data = check_training_data(inputs, labeled, found, rows, settings)
    kinds = {column.name: column.kind for column in labeled.contract.columns}
    names = inputs.labeled.frame.columns.drop(settings.target)
    findings = data.findings
    if settings.pool is None and settings.test is None:  # then a top-up is no news
        findings = [*labeled.findings, *_joining_the_pool(labeled, inputs.labeled.name)]
    return ValidationResult(
        rows=len(inputs.labeled.frame),
        positives=int(data.sample.labels.sum()),
        unlabeled=len(labeled.unlabeled),
        positive=data.classes.positive,
        columns={name: kinds.get(name, "ignored") for name in names},
        warnings=[str(finding) for finding in findings],
    )
