"""The study's report, and its summary for the Prefect UI."""

from fbetacut.core.theory.answers import Answers
from fbetacut.reports import markdown, study_tables
from fbetacut.reports.html import render
from fbetacut.reports.study_plots import draw_study
from fbetacut.schemas.study import StudySettings


def study_files(answers: Answers, settings: StudySettings) -> dict[str, str | bytes]:
    figures = draw_study(answers)
    page = render(
        "study.html",
        title="How fast the excess F-score falls",
        answers=answers,
        settings=settings,
        tables=study_tables,
        figures=figures,
        plots=[],
    )
    return {"report.html": page, **{f"plots/{name}.png": f.png for name, f in figures.items()}}


def study_summary(answers: Answers, run_url: str) -> str:
    rows = study_tables.slopes(answers)
    grid = markdown.table(rows) if len(rows) > 1 else ""
    return (
        f"{study_tables.verdict(answers)}\n\n{grid}\n\nThe full report is [in MLflow]({run_url})."
    )
