"""A training or rethreshold run: in the terminal, in Prefect and as a page."""

import shlex
from collections.abc import Iterable
from typing import TYPE_CHECKING

from fbetacut.core.base.findings import Finding
from fbetacut.core.figures import Figures
from fbetacut.reports import markdown, terminal, train_wording
from fbetacut.reports.html import render
from fbetacut.reports.train_wording import (
    comparison,
    comparison_title,
    forecast_sentence,
    rounds_sentence,
    threshold_sentence,
)
from fbetacut.schemas.results.commands import RunResult

if TYPE_CHECKING:  # the commands import this module before they need pandas or Matplotlib
    from fbetacut.core.features.labels import Classes
    from fbetacut.reports.plot_style import Plot


def show_run(result: RunResult, file: str | None = None) -> None:
    out, figures = terminal.console(), result.figures
    out.print(f"\nModel {result.model}, version {result.version}", style="bold")
    out.print(threshold_sentence(figures))
    out.print(forecast_sentence(figures))
    if measured := figures.measured:
        out.print(f"\n{comparison_title(measured)}:")
        out.print(terminal.table(comparison(figures, measured), numbers_from=1), soft_wrap=False)
    if result.not_measured:
        out.print(f"\nNot measured. {result.not_measured}\n")
    if figures.rounds:
        out.print(rounds_sentence(figures))
    out.print(result.reason, style="yellow" if result.refused else "green")
    out.print(f"\nReport: {result.report}")
    out.print(f"Runs:   {result.runs_url}")
    if not result.refused:
        file = shlex.quote(file or "FILE")
        out.print(f"Next:   fbetacut score {file} --out scored.csv --model {result.model}")


def run_summary(result: RunResult) -> str:
    figures = result.figures
    parts = [
        f"## {markdown.escape(result.model)}, version {result.version}",
        markdown.escape(result.reason),
        threshold_sentence(figures),
        forecast_sentence(figures),
        rounds_sentence(figures),
    ]
    if measured := figures.measured:
        parts.append(f"### {comparison_title(measured)}")
        parts.append(markdown.table(comparison(figures, measured)))
    parts.append(markdown.bullets(result.warnings))
    parts.append(f"In MLflow: [this run]({result.run_url}), [all runs]({result.runs_url})")
    return "\n\n".join(filter(None, parts))


def run_report(
    figures: Figures,
    findings: Iterable[Finding],
    plots: list["Plot"],
    *,
    title: str,
    target: str,
    classes: "Classes",
    verdict: str,
) -> str:
    return render(
        "run.html",
        title=title,
        figures=figures,
        findings=findings,
        plots=plots,
        target=target,
        classes=classes,
        verdict=verdict,
        words=train_wording,
    )
