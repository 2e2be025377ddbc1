from fbetacut.flows.declare import settings_flow
from fbetacut.schemas.results import ScoreResult
from fbetacut.schemas.settings import ScoreSettings
from fbetacut.tasks.decisions import hold_budget, record_decisions
from fbetacut.tasks.loading import split_table
from fbetacut.tasks.scoring import (
    check_destination,
    load_model,
    record_scoring,
    score_rows,
    write_scores,
)
from fbetacut.tasks.tracking import tag_inputs, tracked_run
from fbetacut.tasks.watching import check_batch
from fbetacut.tasks.workers import open_workers


@settings_flow
def score(settings: ScoreSettings) -> ScoreResult:
    """Score a table with the champion, and flag the rows above its threshold."""
    experiment = f"{settings.model} scoring"
    with tracked_run(settings, experiment) as run, open_workers(settings) as workers:
        version, model = load_model(settings.model, settings.version)
        destination = check_destination(settings)
        source = split_table(settings.file, model.rule.eta.contract.layout, settings, workers)
        tag_inputs(run, {"file": source})
        decided = score_rows(source, model, version, destination, workers)
        decided = hold_budget(run, decided, model, settings)
        decided = record_decisions(run, source, decided, version, model, settings)
        write_scores(decided, destination)
        drift = check_batch(run, version, model, decided.tally, settings)
        return record_scoring(run, source, model, version, decided, drift, destination)
