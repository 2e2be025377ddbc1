from fbetacut.flows.declare import settings_flow
from fbetacut.schemas.results import ScoreResult
from fbetacut.schemas.settings import ScoreSettings
from fbetacut.tasks.loading import load_table
from fbetacut.tasks.scoring import (
    check_destination,
    load_model,
    record_scoring,
    score_rows,
    validate_batch,
    write_scores,
)
from fbetacut.tasks.tracking import tag_inputs, tracked_run


@settings_flow
def score(settings: ScoreSettings) -> ScoreResult:
    """Score a table with the champion, and flag the rows above its threshold."""
    with tracked_run(settings, experiment=f"{settings.model} scoring") as run:
        version, model = load_model(settings.model, settings.version)
        destination = check_destination(settings)
        table = load_table(settings.file, settings, model.rule.eta.contract)
        tag_inputs(run, {"file": table})
        screened = validate_batch(table, model, settings)
        scored = score_rows(screened, model, version, destination)
        write_scores(scored, screened, destination)
        return record_scoring(run, table, model, version, screened, scored, destination)
