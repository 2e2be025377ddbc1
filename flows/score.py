from fbetacut.runtime.declare import settings_flow
from fbetacut.runtime.tracking import tag_inputs, tracked_run
from fbetacut.runtime.workers import open_workers
from fbetacut.schemas.results.commands import ScoreResult
from fbetacut.schemas.settings.flows import ScoreSettings
from fbetacut.tasks.data import split_table
from fbetacut.tasks.decisions import hold_budget, record_decisions
from fbetacut.tasks.destination import check_destination, check_id_column, try_writing
from fbetacut.tasks.download import offer_download
from fbetacut.tasks.score import (
    check_batch,
    load_for_scoring,
    load_reviewed,
    match_verdicts,
    report_scoring,
    score_rows,
    write_scores,
)


@settings_flow
def score(settings: ScoreSettings) -> ScoreResult:
    """Score a table with the champion, and flag the rows above its threshold."""
    experiment = f"{settings.model} scoring"
    with tracked_run(settings, experiment) as run, open_workers(settings) as workers:
        version, model, is_trial = load_for_scoring(settings)
        destination = check_destination(settings, version, model, is_trial)
        source = split_table(settings.file, model.rule.eta.contract.layout, settings, workers)
        tag_inputs(run, {"file": source})
        if destination.has_table:
            check_id_column(destination, source, model)
        reviewed = load_reviewed(model, settings) if settings.unreviewed_only else None
        decided = score_rows(source, model, version, destination, workers, reviewed)
        remarks = check_batch(run, source, decided, version, model, settings)
        if reviewed is not None:
            remarks += match_verdicts(reviewed, source, decided, settings, workers)
        if destination.has_table:
            try_writing(decided, destination)
        decided = hold_budget(run, decided, model, destination, workers)
        decided = record_decisions(run, source, decided, version, model, settings, workers)
        remarks += write_scores(decided, destination, workers)
        offer_download(run, destination.out, settings)
        return report_scoring(run, source, model, version, decided, remarks, destination, workers)
