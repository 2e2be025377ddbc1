"""The study's report, and its summary for the Prefect UI."""

from fbetacut.core.theory.answers import Answers
from fbetacut.reports import markdown, study_tables
from fbetacut.reports.html import render, report_files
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
    return report_files(page, figures.values())


def study_summary(answers: Answers, run_url: str) -> str:
    verdict, rows = study_tables.verdict(answers), study_tables.slopes(answers)
    return markdown.report_summary(verdict, rows, [], run_url)
