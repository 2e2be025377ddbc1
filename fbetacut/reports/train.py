"""A training or rethreshold run: in the terminal, in Prefect and as a page."""

import shlex
from collections.abc import Iterable
from typing import TYPE_CHECKING

from fbetacut.core.base.findings import Finding
from fbetacut.reports import markdown, terminal
from fbetacut.reports.html import render
from fbetacut.reports.train_sections import sections
from fbetacut.reports.train_wording import summarise
from fbetacut.schemas.results.commands import RunResult

if TYPE_CHECKING:  # the commands import this module before they need pandas or Matplotlib
    from fbetacut.core.features.labels import Classes
    from fbetacut.reports.plot_style import Plot


def show_run(result: RunResult, file: str | None = None) -> None:
    links = {"Report": result.report, "Runs": result.runs_url}
    terminal.show(summarise(result, shlex.quote(file or "FILE")), sections(result), links)


def run_summary(result: RunResult) -> str:
    links = (
        f"{markdown.report_link(result.run_url)} There too are [its run]({result.run_url}) and "
        f"[all runs]({result.runs_url})."
    )
    return markdown.report(summarise(result), sections(result), result.warnings, links)


def run_report(
    result: RunResult,
    findings: Iterable[Finding],
    plots: list["Plot"],
    *,
    target: str,
    classes: "Classes",
) -> str:
    return render(
        "run.html",
        title=f"{result.model}, version {result.version}",
        summary=summarise(result),
        sections=sections(result),
        figures=result.figures,
        findings=findings,
        plots=plots,
        target=target,
        classes=classes,
    )
