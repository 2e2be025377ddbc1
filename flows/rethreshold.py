from dataclasses import replace

from fbetacut.core.account import Account
from fbetacut.flows.declare import settings_flow
from fbetacut.schemas.results import RunResult
from fbetacut.schemas.settings import RethresholdSettings
from fbetacut.tasks.gating import find_unchanged, identify, replace_threshold
from fbetacut.tasks.loading import load_table
from fbetacut.tasks.procedure import solve_threshold
from fbetacut.tasks.recording import record, report, report_unchanged
from fbetacut.tasks.scoring import load_model
from fbetacut.tasks.tracking import tracked_run
from fbetacut.tasks.validation import validate_new_pool
from fbetacut.tasks.watching import check_new_pool


@settings_flow
def rethreshold(settings: RethresholdSettings) -> RunResult:
    """Keep the champion's probabilities, and solve the threshold again on a fresh pool."""
    with tracked_run(settings) as run:
        champion, model = load_model(settings.model)
        eta, beta = model.rule.eta, settings.beta or model.rule.beta
        table = load_table(settings.pool, settings, eta.contract)
        origin = identify(run, {"pool": table}, settings, parent=champion)
        if unchanged := find_unchanged(origin):
            return report_unchanged(run, unchanged)
        pool, findings = validate_new_pool(table, model, settings)

        cut = solve_threshold(eta, pool, beta)
        dossier, drift = check_new_pool(champion, eta, pool, cut, settings)

        account = Account(eta, cut, findings + drift)
        model = replace(model, rule=account.rule)
        record(run, account, model, dossier)
        return report(run, account, model, replace_threshold(run, origin), settings)
