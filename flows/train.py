from fbetacut.runtime.declare import settings_flow
from fbetacut.runtime.tracking import tracked_run
from fbetacut.runtime.workers import open_workers
from fbetacut.schemas.results.commands import RunResult
from fbetacut.schemas.settings.flows import TrainSettings
from fbetacut.tasks.data import check_new_labels, read_tables, validate
from fbetacut.tasks.fit import (
    allow_for_drift,
    correct_shift,
    evaluate,
    fit_eta,
    solve_threshold,
    trace_learning_curve,
)
from fbetacut.tasks.outcomes import Trained
from fbetacut.tasks.pool import check_pool, score_pool
from fbetacut.tasks.promote import check_registry, find_unchanged, identify, pass_gate
from fbetacut.tasks.report import record, report, report_unchanged


@settings_flow
def train(settings: TrainSettings) -> RunResult:
    """Learn probabilities from the labels, and solve the F-optimal threshold on the pool."""
    with tracked_run(settings) as run, open_workers(settings) as workers:
        tables = read_tables(settings, workers)
        origin = identify(run, tables.by_role, settings)
        if unchanged := find_unchanged(origin):
            return report_unchanged(run, unchanged)
        data = validate(tables, settings, workers)
        data = check_new_labels(data, settings)
        check_registry(settings.model)

        fitted = fit_eta(data.sample, settings, workers.workspace)
        scores = score_pool(fitted.eta, data.pool, settings)
        fitted = correct_shift(fitted, data.screened, scores, settings)

        cut = solve_threshold(fitted, scores, data.limits, settings)
        cut = allow_for_drift(cut, settings.model)
        pool_check = check_pool(fitted, data, scores, cut, settings)

        evaluation = evaluate(fitted, cut, data)
        curve = trace_learning_curve(fitted, settings)

        trained = Trained(settings, data, fitted, cut, pool_check, evaluation, curve)
        record(run, trained)
        decision = pass_gate(run, origin, trained)
        return report(run, trained, decision)
