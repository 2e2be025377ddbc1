from fbetacut.runtime.declare import settings_flow
from fbetacut.runtime.tracking import tracked_run
from fbetacut.runtime.workers import open_workers
from fbetacut.schemas.results.commands import RunResult
from fbetacut.schemas.settings.flows import RethresholdSettings
from fbetacut.tasks.data import split_table
from fbetacut.tasks.day_size import settle_limits
from fbetacut.tasks.fit import allow_for_drift, solve_again
from fbetacut.tasks.pool import StoredPool, check_new_pool, score_pool
from fbetacut.tasks.promote import check_registry, find_unchanged, identify, replace_threshold
from fbetacut.tasks.record import NewVersion, record
from fbetacut.tasks.report import report, report_unchanged
from fbetacut.tasks.score import load_model
from fbetacut.tasks.segments import check_limits, cut_by_segment


@settings_flow
def rethreshold(settings: RethresholdSettings) -> RunResult:
    """Keep the champion's probabilities, and solve the threshold again on a fresh pool."""
    with tracked_run(settings) as run, open_workers(settings) as workers:
        champion, model = load_model(settings.model)
        eta, beta = model.rule.eta, settings.beta or model.rule.beta
        stated = settings.limits.over(model.limits)
        check_limits(model.rule.segmenting, stated)
        source = split_table(settings.pool, eta.contract.layout, settings, workers)
        origin = identify(run, {"pool": source}, settings, parent=champion)
        if unchanged := find_unchanged(origin):
            return report_unchanged(run, *unchanged)

        check_registry(settings.model)
        limits = settle_limits(stated, source, model.roles.get("time"), settings, workers)
        pool = StoredPool(source, model.roles, workers)
        scores = score_pool(eta, pool, settings)
        result = solve_again(eta, scores, beta, limits, has_weights="weight" in model.roles)
        result = allow_for_drift(result, settings.model, champion)
        if model.rule.segmenting:
            result = cut_by_segment(result, scores, model.rule.segmenting)
        result, version_data = check_new_pool(result, champion, scores, settings)

        new = NewVersion.rethresholded(result, model, version_data, settings)
        record(run, new)
        promotion = replace_threshold(run, origin, result, pool, settings)
        return report(run, new, promotion, settings)
