"""The checks of a training run's tables, together, so that all findings come in one report."""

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
from fbetacut.core.evaluation.held_out import check_measurable
from fbetacut.core.features import values
from fbetacut.core.features.encoded import Features
from fbetacut.core.features.labels import Classes
from fbetacut.core.features.table import Inputs, Table
from fbetacut.core.folds import make_folds
from fbetacut.core.learners.local.learner import LocalLearner
from fbetacut.core.monitoring.profile import SUBSAMPLE_ROWS, Subsample
from fbetacut.core.probability.shift import check_pool_for_a_rate
from fbetacut.core.sample import Sample
from fbetacut.core.screening.copies import other_rows
from fbetacut.core.screening.near_copies import count_copies
from fbetacut.core.screening.neighbours import some_of
from fbetacut.core.screening.screen import Screened, screen_provisionally
from fbetacut.core.screening.seen_labels import find_seen_labels
from fbetacut.core.screening.text import count_text_copies
from fbetacut.core.settings import PoolCheck
from fbetacut.core.threshold.solver import MIN_POOL
from fbetacut.errors import InputError
from fbetacut.schemas.settings.flows import TrainSettings
from fbetacut.schemas.tables.labeled import CheckedLabeled, check_test
from fbetacut.schemas.tables.roles import read_weights
from fbetacut.schemas.tables.tally import Tally


@dataclass(frozen=True)
class TrainingData:
    screened: Screened
    test: Sample | None
    classes: Classes
    findings: list[Finding]
    pool_subsample: Subsample
    pool_limits: PoolCheck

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

    source, subsample = inputs.labeled.name, _subsample_of_pool(labeled, pool, settings.weight)
    on_scores = _on_own_scores(labeled.sample, subsample, settings, source)
    if has_errors(on_scores):
        raise InvalidDataError(findings + on_scores)
    try:
        screened = screen_provisionally(
            labeled.sample,
            subsample,
            settings.screening,
            settings.roles.values(),
            settings.read.numbers,
        )
    except InputError as error:
        raise InvalidDataError([*findings, Finding("error", str(error), source)]) from None
    sample, contract = screened.sample, screened.sample.features.contract
    unseen = {name: rows for name, rows in pool.unseen.items() if name in contract.inputs}
    on_pool = judge_pool(pool.model_copy(update={"unseen": unseen}))
    findings = [*labeled.findings, *on_scores, *on_pool, *test_findings]
    on_labels = screened.findings + _too_few(sample, settings.min_class_rows)
    findings += [replace(finding, source=source) for finding in on_labels]
    subsample = subsample.under(labeled.contract, contract)
    if test is not None and inputs.test is not None:
        test, group = test.under(contract), screened.roles(settings.roles).get("group")
        findings += _find_overlap(test, sample, subsample, group, inputs.test.name)
    raise_on_errors(findings)
    try:
        _check_splits(sample, test, pool.rows + len(labeled.unlabeled), settings)
    except InputError as error:
        raise InvalidDataError([*findings, Finding("error", str(error), source)]) from None

    findings += _joining_the_pool(labeled, source)
    # A column that leaks differs in the pool too, but that is for the gate to say.
    limits = settings.pool_check.ignoring(*screened.leaks)
    if not pool.rows and len(labeled.unlabeled) < MIN_POOL:
        # A few rows that lack their label often lack more, and say nothing of any feed.
        limits = limits.model_copy(update={"unit_ratio": math.inf, "emptied": 1})
    return TrainingData(screened, test, labeled.classes, findings, subsample, limits)


def top_up_note(data: TrainingData, pool_rows: int) -> list[Finding]:
    message = (
        f"The pool has {pool_rows:,} rows, fewer than the {len(data.sample):,} labeled ones, so it "
        "is topped up with their out-of-fold scores."
    )
    is_topped_up = pool_rows < len(data.sample) and data.screened.mismatch is None
    return [Finding("note", message)] if is_topped_up else []


def unlabeled_rows(labeled: CheckedLabeled, source: str, weight: str | None) -> Table:
    """The labeled table's rows without a label, which join the pool and need have no weight."""
    frame = labeled.unlabeled.reset_index(drop=True)
    if weight in frame:
        frame[weight] = read_weights(frame, labeled.contract, weight)
    return Table(frame, source)


def _subsample_of_pool(labeled: CheckedLabeled, pool: Tally, weight: str | None) -> Subsample:
    """With its share of the labeled table's rows that have no label."""
    rows, contract = labeled.unlabeled, labeled.contract
    share = len(pool.subsample) / pool.rows if pool.subsample else 1
    rows = rows.iloc[some_of(len(rows), min(round(share * len(rows)), SUBSAMPLE_ROWS))]
    own = Subsample.unscored(Features(rows, contract), read_weights(rows, contract, weight))
    return pool.subsample + own if pool.subsample else own


def _on_own_scores(
    sample: Sample, pool: Subsample, settings: TrainSettings, source: str
) -> list[Finding]:
    if settings.score_column in (None, *settings.learning.trusted_columns):
        return []
    return [replace(each, source=source) for each in find_seen_labels(sample, pool.matrix[:, 0])]


def _too_few(sample: Sample, needed: int) -> list[Finding]:
    """Copies may have hidden it."""
    positives = int(sample.labels.sum())
    rows, noun = min((positives, "positive"), (len(sample) - positives, "negative"))
    message = f"It has only {counted(rows, f'different {noun}')}; {needed} are needed. Label more."
    return [Finding("error", message)] if rows < needed else []


def _find_overlap(
    test: Sample, training: Sample, pool: Subsample, group: str | None, source: str
) -> list[Finding]:
    """With a time column, a group's later rows are what the model will be scored on."""
    labeled = training.originals.rows if training.originals else training.rows
    is_later = (
        test.times is not None
        and training.times is not None
        and test.times.min() > training.times.max()
    )
    names = {"id": (test.rows.ids, labeled.ids)}
    if not is_later and group in test.features.frame:
        ours, theirs = (values.as_text(rows.features.frame[group]) for rows in (test.rows, labeled))
        names["group"] = ours, theirs
    for role, (ours, theirs) in names.items():
        if ours is not None and (rows := int(ours.dropna().isin(theirs).sum())):
            return [_refusal(f"the {role} of {counted(rows, 'test row')}", source)]
    others = other_rows(test, other_rows(training, pool))
    if not is_later and (
        rows := _copies(test, training, others if len(others) >= MIN_POOL else None)
    ):
        return [_refusal(f"a copy or near-copy of about {counted(rows, 'test row')}", source)]
    return []


def _copies(test: Sample, training: Sample, pool: Subsample | None) -> int:
    if training.features.contract.texts:
        return count_text_copies(test.features, training, pool)
    return count_copies(test.features.matrix, training, pool.matrix if pool else None)


def _refusal(held: str, source: str) -> Finding:
    message = f"The labeled table holds {held}, which would flatter F. Remove them from one."
    return Finding("error", message, source)


def _check_splits(sample: Sample, test: Sample | None, pool: int, settings: TrainSettings) -> None:
    """What the fit and the steps after it would refuse."""
    folds, learning = make_folds(sample, settings.seed), settings.learning
    if test is None:
        check_measurable(sample, folds)
    if learning.prior_correction:
        check_pool_for_a_rate(pool)
    if learning.estimator == "local_polynomial" and settings.score_column is None:
        width = len(sample.features.contract.features)
        LocalLearner(learning.local_polynomial).smoother(width)


def _joining_the_pool(labeled: CheckedLabeled, source: str) -> list[Finding]:
    message = f"The pool takes in {counted(len(labeled.unlabeled), 'row')} without a label."
    return [Finding("note", message, source)] if len(labeled.unlabeled) else []
