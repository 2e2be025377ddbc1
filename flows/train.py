from fbetacut.core.account import Account
from fbetacut.flows.declare import settings_flow
from fbetacut.schemas.results import RunResult
from fbetacut.schemas.settings import TrainSettings
from fbetacut.stores.saved_model import SavedModel
from fbetacut.tasks.gating import find_unchanged, identify, pass_gate
from fbetacut.tasks.loading import load_inputs, split_table
from fbetacut.tasks.pool import score_pool
from fbetacut.tasks.procedure import (
    correct_shift,
    evaluate,
    fit_eta,
    solve_threshold,
    trace_learning_curve,
)
from fbetacut.tasks.recording import record, report, report_unchanged
from fbetacut.tasks.tracking import tracked_run
from fbetacut.tasks.validation import validate_labeled, validate_pool
from fbetacut.tasks.watching import check_pool
from fbetacut.tasks.workers import open_workers


@settings_flow
def train(settings: TrainSettings) -> RunResult:
    """Learn probabilities from the labels, and solve the F-optimal threshold on the pool."""
    with tracked_run(settings) as run, open_workers(settings) as workers:
        inputs = load_inputs(settings)
        source = split_table(settings.pool, inputs.layout, settings, workers)
        origin = identify(run, {**inputs.by_role, "pool": source}, settings)
        if unchanged := find_unchanged(origin):
            return report_unchanged(run, unchanged)
        limits = settings.limits.on(source.rows)
        labeled = validate_labeled(inputs.labeled, settings)
        data, pool = validate_pool(source, inputs, labeled, settings, workers)

        fitted = fit_eta(data.sample, settings, workers.workspace)
        scores = score_pool(fitted.eta, pool, settings)
        fitted = correct_shift(fitted, scores, settings)
        cut = solve_threshold(
            fitted.eta, scores, settings.beta, limits, settings.seed, fitted.out_of_fold
        )
        dossier, drift = check_pool(fitted, scores, cut, settings)
        evaluation = evaluate(fitted, cut, data.test)
        curve = trace_learning_curve(fitted, settings)

        account = Account(fitted.eta, cut, data.findings + drift, data.sample, evaluation, curve)
        model = SavedModel.of(account, data.classes, settings)
        record(run, account, model, dossier)
        decision = pass_gate(run, origin, fitted, cut, evaluation, data, pool, settings)
        return report(run, account, model, decision, settings)
