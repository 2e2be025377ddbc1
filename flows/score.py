from fbetacut.flows.declare import settings_flow
from fbetacut.schemas.results import ScoreResult
from fbetacut.schemas.settings import ScoreSettings
from fbetacut.tasks.loading import load_table
from fbetacut.tasks.scoring import (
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
        table = load_table(settings.file, settings)
        tag_inputs(run, {"file": table})
        findings = validate_batch(table, model, settings)
        scored = score_rows(table, model, version, settings)
        out = write_scores(scored, settings)
        return record_scoring(run, table, model, version, scored, out, findings)
