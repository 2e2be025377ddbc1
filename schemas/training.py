"""Bring the checks of a run's tables together, so that all findings come in one report."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from fbetacut.core.base.findings import (
    Finding,
    InvalidDataError,
    counted,
    has_errors,
    raise_on_errors,
)
from fbetacut.core.columns.labels import Classes
from fbetacut.core.columns.table import Inputs, Table
from fbetacut.core.cutting.threshold import MIN_POOL
from fbetacut.core.judging.drift import DriftLimits
from fbetacut.core.judging.evaluation import check_measurable
from fbetacut.core.judging.profile import GLIMPSE_ROWS, Glimpse
from fbetacut.core.local.smoother import Smoother
from fbetacut.core.model.corrections import check_pool_for_a_rate
from fbetacut.core.model.folds import make_folds
from fbetacut.core.model.sample import Features, Sample
from fbetacut.core.screening.neighbours import some_of
from fbetacut.core.screening.screen import Screened, screen
from fbetacut.errors import InputError
from fbetacut.schemas.labeled import CheckedLabeled, check_test, known_of
from fbetacut.schemas.overlap import find_overlap
from fbetacut.schemas.pool import read_weights
from fbetacut.schemas.settings import TrainSettings
from fbetacut.schemas.tally import Tally


@dataclass(frozen=True)
class TrainingData:
    screened: Screened
    test: Sample | None
    classes: Classes
    findings: list[Finding]
    pool_glimpse: Glimpse
    pool_limits: DriftLimits

    @property
    def sample(self) -> Sample:
        return self.screened.sample


def check_training_data(
    inputs: Inputs,
    labeled: CheckedLabeled,
    pool: Tally,
    judge_pool: Callable[[Tally], list[Finding]],
    settings: TrainSettings,
) -> TrainingData:
    """The pool has been checked already, since it is not held in memory."""
    findings, test = [*labeled.findings, *judge_pool(pool)], None
    test_findings: list[Finding] = []
    if inputs.test is not None:
        test, test_findings = check_test(inputs.test, labeled, settings)
        findings += test_findings
    if has_errors(findings) or labeled.sample is None or labeled.classes is None:
        raise InvalidDataError(findings)

    source, glimpse = inputs.labeled.name, _glimpse_of_pool(labeled, pool, settings.weight)
    try:
        screened = screen(labeled.sample, glimpse, known_of(settings))
    except InputError as error:
        raise InvalidDataError([*findings, Finding("error", str(error), source)]) from None
    sample, contract = screened.sample, screened.sample.features.contract
    unseen = {name: rows for name, rows in pool.unseen.items() if name in contract.inputs}
    on_pool = judge_pool(pool.model_copy(update={"unseen": unseen}))
    findings = [*labeled.findings, *on_pool, *test_findings]
    on_labels = screened.findings + _too_few(sample, settings.min_class_rows)
    findings += [replace(finding, source=source) for finding in on_labels]
    glimpse = glimpse.under(labeled.contract, contract)
    if test is not None and inputs.test is not None:
        test, roles = (
            replace(test, features=test.features.under(contract)),
            screened.roles(settings.roles),
        )
        findings += find_overlap(test, sample, glimpse, roles, inputs.test.name)
    raise_on_errors(findings)
    try:
        _check_splits(sample, test, pool.rows + len(labeled.unlabeled), settings)
    except InputError as error:
        raise InvalidDataError([*findings, Finding("error", str(error), source)]) from None

    findings += _joining_the_pool(labeled, source)
    # A column that leaks differs in the pool too, but that is for the gate to say.
    limits = settings.pool_check.limits(*screened.leaks)
    if not pool.rows and len(labeled.unlabeled) < MIN_POOL:
        # A few rows that lack their label often lack more, and say nothing of any feed.
        limits = replace(limits, unit_ratio=math.inf, emptied=1)
    return TrainingData(screened, test, labeled.classes, findings, glimpse, limits)


def _check_splits(sample: Sample, test: Sample | None, pool: int, settings: TrainSettings) -> None:
    """What the fit and the steps after it would refuse."""
    folds, learning = make_folds(sample, settings.seed), settings.learning
    if test is None:
        check_measurable(sample, folds)
    if learning.prior_correction:
        check_pool_for_a_rate(pool)
    if learning.estimator == "local_polynomial":
        width = len(sample.features.contract.features)
        Smoother.checked(**learning.local_polynomial.model_dump(), dimension=width)


def top_up_note(data: TrainingData, pool_rows: int) -> list[Finding]:
    message = (
        f"The pool has {pool_rows:,} rows, fewer than the {len(data.sample):,} labeled ones, so it "
        "is topped up with their out-of-fold scores."
    )
    is_topped_up = pool_rows < len(data.sample) and data.screened.mismatch is None
    return [Finding("note", message)] if is_topped_up else []


def _glimpse_of_pool(labeled: CheckedLabeled, pool: Tally, weight: str | None) -> Glimpse:
    """With its share of the labeled table's rows that have no label."""
    rows, contract = labeled.unlabeled, labeled.contract
    share = len(pool.glimpse) / pool.rows if pool.glimpse else 1
    rows = rows.iloc[some_of(len(rows), min(round(share * len(rows)), GLIMPSE_ROWS))]
    own = Glimpse.unscored(Features(rows, contract), read_weights(rows, contract, weight))
    return pool.glimpse + own if pool.glimpse else own


def _too_few(sample: Sample, needed: int) -> list[Finding]:
    """Copies may have hidden it."""
    positives = int(sample.labels.sum())
    rows, noun = min((positives, "positive"), (len(sample) - positives, "negative"))
    message = f"It has only {counted(rows, f'different {noun}')}; {needed} are needed. Label more."
    return [Finding("error", message)] if rows < needed else []


def _joining_the_pool(labeled: CheckedLabeled, source: str) -> list[Finding]:
    message = f"The pool takes in {counted(len(labeled.unlabeled), 'row')} without a label."
    return [Finding("note", message, source)] if len(labeled.unlabeled) else []


def unlabeled_rows(labeled: CheckedLabeled, source: str, weight: str | None) -> Table:
    """The labeled table's rows without a label, which join the pool and need have no weight."""
    frame = labeled.unlabeled.reset_index(drop=True)
    if weight in frame:
        frame[weight] = read_weights(frame, labeled.contract, weight)
    return Table(frame, source)
