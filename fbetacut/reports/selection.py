"""A selection, in the terminal and in Prefect."""

from fbetacut.core.base.findings import counted
from fbetacut.reports import markdown, terminal
from fbetacut.reports.summary import Step, Summary
from fbetacut.schemas.results.commands import SelectResult


def summarise(result: SelectResult) -> Summary:
    why = "to start from" if result.version is None else f"to improve on version {result.version}"
    why = f"to measure version {result.version}" if result.purpose == "measure" else why
    headline = f"Round {result.round}: {counted(result.selected, 'row')} {why}, in {result.out}."
    again = "They are the same as before, since none has come back yet." * result.repeated
    flow = "audit" if result.purpose == "measure" else "train"
    step = (
        f"Fill in the column {result.target!r}, keep the sheet with the other verdicts, and run "
        f"{flow} on them."
    )
    return Summary("good", headline, [again], [Step(step)])


def show_selection(result: SelectResult) -> None:
    terminal.show(summarise(result))


def selection_summary(result: SelectResult) -> str:
    return markdown.report(summarise(result), warnings=result.warnings)
