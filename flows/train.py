from fbetacut.core.account import Account
from fbetacut.flows.declare import settings_flow
from fbetacut.schemas.results import RunResult
from fbetacut.schemas.settings import TrainSettings
from fbetacut.stores.saved_model import SavedModel
from fbetacut.tasks.loading import load_inputs
from fbetacut.tasks.procedure import (
    correct_shift,
    evaluate,
    fit_eta,
    solve_threshold,
    trace_learning_curve,
)
from fbetacut.tasks.recording import record, register, report
from fbetacut.tasks.tracking import tag_inputs, tracked_run
from fbetacut.tasks.validation import validate_labeled, validate_pool


@settings_flow
def train(settings: TrainSettings) -> RunResult:
    """Learn probabilities from the labels, and solve the F-optimal threshold on the pool."""
    with tracked_run(settings) as run:
        inputs = load_inputs(settings)
        tag_inputs(run, inputs.by_role)
        labeled = validate_labeled(inputs.labeled, settings)
        data = validate_pool(inputs, labeled, settings)

        fitted = correct_shift(fit_eta(data.sample, settings), data.pool, settings)
        cut = solve_threshold(
            fitted.eta, data.pool, settings.beta, settings.seed, fitted.out_of_fold
        )
        evaluation = evaluate(fitted, cut, data.test)
        curve = trace_learning_curve(fitted, settings)

        account = Account(fitted.eta, cut, data.findings, data.sample, evaluation, curve)
        model = SavedModel(account.rule, data.classes, settings.roles)
        record(run, account, model)
        return report(run, account, model, register(run, settings.model))
