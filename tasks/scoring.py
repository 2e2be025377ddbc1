"""Score a table with one version."""

import pandas as pd
from prefect.artifacts import create_markdown_artifact

from fbetacut.core.findings import raise_on_errors
from fbetacut.core.table import Table
from fbetacut.reports.markdown import score_summary
from fbetacut.schemas.results import ScoreResult
from fbetacut.schemas.scores import Screened, scored_table, screen_rows
from fbetacut.schemas.settings import ScoreSettings
from fbetacut.stores.output import Destination
from fbetacut.stores.registry import Registry, Version
from fbetacut.stores.runs import Run
from fbetacut.stores.saved_model import SavedModel
from fbetacut.tasks.loading import run_time
from fbetacut.tasks.step import io_step, say, say_findings, step


@io_step
def load_model(name: str, number: int | None = None) -> tuple[Version, SavedModel]:
    """Looks the champion up once, so that a rollback in mid-run cannot mix two versions."""
    version = Registry(name).resolve(number)
    say(f"Using {version}")
    return version, version.load()


@io_step
def check_destination(settings: ScoreSettings) -> Destination:
    destination = Destination(settings, run_time(settings).date())
    destination.check()
    return destination


@step
def validate_batch(table: Table, model: SavedModel, settings: ScoreSettings) -> Screened:
    contract = model.rule.eta.contract.stated(settings.read.notations, settings.read.missing)
    id_column = settings.id or model.roles.get("id")
    screened = screen_rows(table, contract, id_column, settings.rejected_share)
    raise_on_errors(screened.findings)
    say_findings(screened.findings)
    return screened


@step
def score_rows(
    screened: Screened, model: SavedModel, version: Version, destination: Destination
) -> pd.DataFrame:
    say(f"Scoring {len(screened.frame):,} rows")
    decisions = model.rule.decide(screened.frame)
    return scored_table(screened, decisions, version.number, with_rows=not destination.keeps_order)


@io_step
def write_scores(scored: pd.DataFrame, screened: Screened, destination: Destination) -> None:
    destination.write(scored, screened.rejects)


@io_step
def record_scoring(
    run: Run,
    table: Table,
    model: SavedModel,
    version: Version,
    screened: Screened,
    scored: pd.DataFrame,
    destination: Destination,
) -> ScoreResult:
    result = ScoreResult(
        model=version.model,
        version=version.number,
        threshold=model.rule.threshold,
        rows=screened.rows_in,
        flagged=int(scored["flag"].sum()),
        rejected=len(screened.rejects),
        unseen=screened.unseen,
        out=destination.out,
        rejects=destination.rejects,
        warnings=[str(finding) for finding in screened.findings],
    )
    run.rename(f"v{version.number} scores {table.name}")
    run.log_metrics(
        result.model_dump(include={"version", "threshold", "rows", "flagged", "rejected"})
    )
    create_markdown_artifact(score_summary(result), key="summary")
    return result
