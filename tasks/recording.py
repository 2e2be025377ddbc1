"""Put what a run learned into MLflow, and its summary into Prefect."""

from prefect.artifacts import create_markdown_artifact

from fbetacut.core.account import Account
from fbetacut.reports import html, markdown
from fbetacut.reports.plots import draw_plots
from fbetacut.reports.wording import f_name
from fbetacut.schemas.results import RunResult
from fbetacut.stores.pyfunc import log_model
from fbetacut.stores.redaction import redact
from fbetacut.stores.registry import Registry, Version
from fbetacut.stores.runs import Run
from fbetacut.stores.saved_model import SavedModel
from fbetacut.tasks.step import io_step, say, step


@io_step
def record(run: Run, account: Account, model: SavedModel) -> None:
    say("Recording the model")
    run.log_metrics(account.metrics())
    if account.evaluation is not None:
        run.tag({"evaluation": account.evaluation.method})
    run.log_files({"validation.md": markdown.validation_report(account.findings)})
    log_model(run, model)


@step
def register(run: Run, name: str) -> Version:
    registry = Registry(name)
    version = registry.register(run, {})
    registry.set_champion(version.number)
    return version


@io_step
def report(run: Run, account: Account, model: SavedModel, version: Version) -> RunResult:
    say("Writing the report")
    reason = f"Version {version.number} is the champion."
    plots = draw_plots(account)
    title = f"{version.model}, version {version.number}"
    page = html.run_report(account, plots, title, model.roles["target"], model.classes, reason)
    run.log_files({"report.html": page} | {f"plots/{plot.name}.png": plot.png for plot in plots})
    run.rename(f"v{version.number} {f_name(account.cut.beta)}")
    metrics, tags = run.read()
    result = RunResult(
        model=version.model,
        version=version.number,
        promoted=True,
        reason=reason,
        threshold=metrics["threshold"],
        expected_fscore=metrics["expected_fscore"],
        fscore=metrics.get("fscore"),
        evaluation=tags.get("evaluation"),
        metrics=metrics,
        warnings=[str(finding) for finding in account.findings],
        run_id=run.id,
        run_url=run.url,
        runs_url=run.table_url,
        report=run.locate("report.html"),
        tracking_uri=redact(run.client.tracking_uri),
        model_uri=version.uri,
    )
    create_markdown_artifact(markdown.run_summary(result), key="summary")
    return result
