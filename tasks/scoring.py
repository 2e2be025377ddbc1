"""Score a table with one version."""

import pandas as pd
from prefect.artifacts import create_markdown_artifact

from fbetacut.core.findings import Finding, raise_on_errors
from fbetacut.core.table import Table
from fbetacut.reports.markdown import score_summary
from fbetacut.schemas.features import check_features, unseen_categories
from fbetacut.schemas.results import ScoreResult
from fbetacut.schemas.scores import check_id, scored_table
from fbetacut.schemas.settings import ScoreSettings
from fbetacut.stores.output import check_destination, write_table
from fbetacut.stores.registry import Registry, Version
from fbetacut.stores.runs import Run
from fbetacut.stores.saved_model import SavedModel
from fbetacut.tasks.loading import dated
from fbetacut.tasks.step import io_step, say, say_findings, step


@io_step
def load_model(name: str, number: int | None = None) -> tuple[Version, SavedModel]:
    """Looks the champion up once, so that a rollback in mid-run cannot mix two versions."""
    version = Registry(name).resolve(number)
    say(f"Using {version}")
    return version, version.load()


@step
def validate_batch(table: Table, model: SavedModel, settings: ScoreSettings) -> list[Finding]:
    check_destination(dated(settings.out, settings), dated(settings.file, settings))
    findings = check_features(table, model.rule.eta.contract)
    findings += check_id(table, settings.id or model.roles.get("id"))
    raise_on_errors(findings)
    say_findings(findings)
    return findings


@step
def score_rows(
    table: Table, model: SavedModel, version: Version, settings: ScoreSettings
) -> pd.DataFrame:
    say(f"Scoring {len(table.frame):,} rows")
    decisions = model.rule.decide(table.frame)
    return scored_table(table, decisions, version.number, settings.id or model.roles.get("id"))


@io_step
def write_scores(scored: pd.DataFrame, settings: ScoreSettings) -> str:
    write_table(scored, out := dated(settings.out, settings))
    return out


@io_step
def record_scoring(
    run: Run,
    table: Table,
    model: SavedModel,
    version: Version,
    scored: pd.DataFrame,
    out: str,
    findings: list[Finding],
) -> ScoreResult:
    unseen = unseen_categories(table.frame, model.rule.eta.contract)
    result = ScoreResult(
        model=version.model,
        version=version.number,
        threshold=model.rule.threshold,
        rows=len(table.frame),
        flagged=int(scored["flag"].sum()),
        rejected=len(table.frame) - len(scored),
        unseen={name: len(cells) for name, cells in unseen.items()},
        out=out,
        warnings=[str(finding) for finding in findings],
    )
    run.rename(f"v{version.number} scores {table.name}")
    run.log_metrics(
        result.model_dump(include={"version", "threshold", "rows", "flagged", "rejected"})
    )
    create_markdown_artifact(score_summary(result), key="summary")
    return result
