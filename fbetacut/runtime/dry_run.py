"""Every check that `train` makes of its inputs, without a run."""

import datetime as dt
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from fbetacut.core import procedure
from fbetacut.core.base.findings import Finding, has_errors
from fbetacut.core.features.table import Inputs, Table
from fbetacut.core.monitoring.drift import compare_with_training
from fbetacut.core.monitoring.profile import Profile, Subsample
from fbetacut.core.settings import Limits
from fbetacut.core.text.encoder_files import load_encoder
from fbetacut.decisions.day_size import days_of, find_day_size
from fbetacut.io.tables.sizes import check_fit
from fbetacut.labeling.verdicts import join_verdicts
from fbetacut.partitions.by_id import rows_among, without_rows
from fbetacut.partitions.inputs import layout_of, read_inputs, read_pool
from fbetacut.registry.new_labels import judge_new_labels
from fbetacut.schemas.results.commands import ValidationResult
from fbetacut.schemas.settings.flows import TrainSettings
from fbetacut.schemas.tables.days import Days
from fbetacut.schemas.tables.labeled import check_labeled
from fbetacut.schemas.tables.pool import check_drift, check_pool_chunks, pool_findings
from fbetacut.schemas.tables.training import TrainingData, check_training_data, top_up_note


def dry_run(settings: TrainSettings, today: dt.date) -> ValidationResult:
    """A column that is no feature shows as ignored."""
    if settings.text_encoder:
        load_encoder(settings.text_encoder)
    (inputs, pool), days = _read_tables(settings, today), list[Days]()
    labeled = check_labeled(inputs.labeled, settings, inputs.draws)
    needs_days = settings.limits.needs_day_size
    if labeled.sample is not None:
        check_fit(len(labeled.sample), len(labeled.contract.features), inputs.labeled.name)

    def counting_days(chunks: Iterable[Table]) -> Iterator[Table]:
        for chunk in chunks:
            if needs_days and settings.time:
                days.append(days_of(chunk, settings.time, settings))
            yield chunk

    chunks = counting_days(pool)
    name, tally = check_pool_chunks(chunks, labeled.contract, settings.weight, settings.segment)
    judge_pool = partial(pool_findings, source=name, weight=settings.weight)
    data = check_training_data(inputs, labeled, tally, judge_pool, settings)
    found = None
    if needs_days:
        found = find_day_size(sum(days, Days()), tally.rows, settings.time, settings, today)
    team_limits = settings.limits.on(found and found[0])
    pool_rows = tally.rows + len(labeled.unlabeled)
    data = replace(data, screened=judge_new_labels(data.screened, pool_rows, settings))
    findings = data.findings + _check_pool(data, team_limits, settings)
    if settings.pool or settings.test:  # or else a top-up is no news
        findings += top_up_note(data, pool_rows)

    kinds = {column.name: column.kind for column in data.sample.features.contract.columns}
    names = inputs.labeled.frame.columns.drop(settings.target)
    assert labeled.sample is not None
    return ValidationResult(
        rows=len(inputs.labeled.frame),
        positives=int(labeled.sample.labels.sum()),
        unlabeled=len(labeled.unlabeled),
        positive=data.classes.positive,
        columns={name: kinds.get(name, "ignored") for name in names},
        warnings=[str(finding) for finding in findings],
    )


def _read_tables(settings: TrainSettings, today: dt.date) -> tuple[Inputs, Iterator[Table]]:
    labeled, test = read_inputs(settings, today)
    pool = partial(read_pool, settings, today, layout_of(labeled, settings))
    if not settings.verdicts:
        assert labeled is not None
        return Inputs(labeled, test), pool()
    joined = join_verdicts(labeled, settings, today, lambda *wanted: rows_among(pool(), *wanted))
    rest = without_rows(pool(), joined.naming, joined.reviewed)
    return Inputs(joined.table, test, joined.draws), rest


def _check_pool(data: TrainingData, team: Limits, settings: TrainSettings) -> list[Finding]:
    """Only a fit tells whether a floor can be met, or whether weights excuse a broken pool."""
    sample, subsample, mismatch = data.sample, data.pool_subsample, data.screened.mismatch
    contract, limits = sample.features.contract, data.pool_limits
    pool = Profile.of(subsample, contract)
    views = [Profile.of(Subsample.unscored(sample.features, sample.weights), contract)]
    is_weighted = mismatch or np.ptp(sample.weights) or settings.learning.has_class_rate
    may_be_excused = is_weighted and has_errors(compare_with_training(views, pool, 0, limits))
    if may_be_excused or team.min_precision or team.min_recall:
        learning, rows = settings.learning, subsample.features(contract)
        fitted = procedure.fitter(settings)(sample)
        log_odds = fitted.eta.log_odds(rows)
        weights = subsample.weights / (subsample.weights.mean() if len(rows) else 1)
        scored = procedure.PoolInMemory(log_odds, weights, replace(subsample, scores=log_odds))
        result = procedure.solve(
            fitted, data.screened, scored, learning, settings.beta, settings.seed, team
        )
        views = procedure.profile_training(result, pool, limits)
    findings = check_drift(pool, views, None, 0, limits)
    return [] if mismatch else findings
