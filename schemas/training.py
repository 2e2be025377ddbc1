"""Bring the checks of a run's tables together, so that all findings come in one report."""

from dataclasses import dataclass

import pandas as pd

from fbetacut.core.contract import FeatureContract
from fbetacut.core.findings import Finding, InvalidDataError, has_errors
from fbetacut.core.labels import Classes
from fbetacut.core.sample import Pool, Sample
from fbetacut.core.table import Inputs
from fbetacut.schemas.labeled import CheckedLabeled, check_labeled, check_test
from fbetacut.schemas.pool import check_pool, make_pool
from fbetacut.schemas.results import ValidationResult
from fbetacut.schemas.settings import TrainSettings


@dataclass(frozen=True)
class TrainingData:
    sample: Sample
    pool: Pool
    test: Sample | None
    classes: Classes
    findings: list[Finding]
    pool_frames: list[pd.DataFrame]
    weight: str | None

    def pool_for(self, contract: FeatureContract) -> Pool:
        """The same rows, as another model reads them."""
        return make_pool(self.pool_frames, contract, self.weight)


def check_training_data(
    inputs: Inputs, labeled: CheckedLabeled, settings: TrainSettings
) -> TrainingData:
    findings, frames, test = list(labeled.findings), [labeled.unlabeled], None
    if inputs.pool is not None:
        findings += check_pool(inputs.pool, labeled.contract, settings.weight)
        frames.insert(0, inputs.pool.frame)
    if inputs.test is not None:
        test, test_findings = check_test(inputs.test, labeled, settings)
        findings += test_findings
    if has_errors(findings) or labeled.sample is None or labeled.classes is None:
        raise InvalidDataError(findings)

    pool = make_pool(frames, labeled.contract, settings.weight)
    if len(pool) < len(labeled.sample):
        message = (
            f"The pool has {len(pool):,} rows, fewer than the {len(labeled.sample):,} labeled "
            "ones, so it is topped up with their out-of-fold scores."
        )
        findings.append(Finding("note", message))
    return TrainingData(
        labeled.sample, pool, test, labeled.classes, findings, frames, settings.weight
    )


def describe_inputs(inputs: Inputs, settings: TrainSettings) -> ValidationResult:
    """Check the tables as training would. A column that is no feature shows as ignored."""
    labeled = check_labeled(inputs.labeled, settings)
    data = check_training_data(inputs, labeled, settings)
    kinds = {column.name: column.kind for column in labeled.contract.columns}
    names = inputs.labeled.frame.columns.drop(settings.target)
    findings = labeled.findings if inputs.pool is inputs.test is None else data.findings
    return ValidationResult(
        rows=len(inputs.labeled.frame),
        positives=int(data.sample.labels.sum()),
        unlabeled=len(labeled.unlabeled),
        positive=data.classes.positive,
        columns={name: kinds.get(name, "ignored") for name in names},
        warnings=[str(finding) for finding in findings],
    )
