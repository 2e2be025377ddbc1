from fbetacut.runtime.declare import settings_flow
from fbetacut.runtime.tracking import tracked_run
from fbetacut.runtime.workers import open_workers
from fbetacut.schemas.results.commands import RunResult
from fbetacut.schemas.settings.flows import TrainSettings
from fbetacut.tasks.data import check_new_labels, read_tables, validate
from fbetacut.tasks.fit import (
    allow_for_drift,
    evaluate,
    fetch_encoder,
    fit_eta,
    solve_threshold,
    trace_learning_curve,
    trace_rounds,
    try_learner,
)
from fbetacut.tasks.pool import check_pool, score_pool
from fbetacut.tasks.promote import check_registry, find_unchanged, identify, pass_gate
from fbetacut.tasks.record import NewVersion, record
from fbetacut.tasks.report import report, report_unchanged
from fbetacut.tasks.segments import cut_by_segment, segmenting_of


@settings_flow
def train(settings: TrainSettings) -> RunResult:
    """Learn probabilities from the labels, and solve the F-optimal threshold on the pool."""
    with tracked_run(settings) as run, open_workers(settings) as workers:
        encoder = {"encoder": fetch_encoder(settings.text_encoder)} if settings.text_encoder else {}
        tables = read_tables(settings, workers)
        origin = identify(run, {**tables.by_role, **encoder}, settings)
        if unchanged := find_unchanged(origin):
            return report_unchanged(run, *unchanged)
        data = validate(tables, settings, workers)
        data = check_new_labels(data, settings)
        check_registry(settings.model)

        fitted = fit_eta(data.sample, settings, workers.workspace)
        scores = score_pool(fitted.eta, data.pool, settings)
        result = solve_threshold(fitted, data, scores, settings)
        result = allow_for_drift(result, settings.model)
        if segmenting := segmenting_of(settings):
            result = cut_by_segment(result, scores, segmenting)
        result, version_data = check_pool(result, data, scores, settings)

        result = evaluate(result, data.test)
        if settings.score_column:
            result = try_learner(result, data.test, settings)
        result = trace_learning_curve(result, settings)
        if data.sample.labeling.has_rounds:
            result = trace_rounds(result, scores, settings)

        new = NewVersion.trained(result, data, version_data, settings)
        record(run, new)
        promotion = pass_gate(run, origin, result, data, settings)
        return report(run, new, promotion, settings)
