"""A selection, in the terminal and in Prefect."""

from fbetacut.core.base.findings import counted
from fbetacut.reports import markdown
from fbetacut.reports.terminal import console
from fbetacut.schemas.results.commands import SelectResult


def show_selection(result: SelectResult) -> None:
    console().print(f"\n{_done(result)}", style="bold")
    console().print(_next_step(result))


def selection_summary(result: SelectResult) -> str:
    sentences = map(markdown.escape, (_done(result), _next_step(result)))
    return "\n\n".join([*sentences, markdown.bullets(result.warnings)])


def _done(result: SelectResult) -> str:
    why = "to start from" if result.version is None else f"to improve on version {result.version}"
    why = f"to measure version {result.version}" if result.purpose == "measure" else why
    again = " They are the same as before, since none has come back yet." * result.repeated
    return f"Round {result.round}: {counted(result.selected, 'row')} {why}, in {result.out}.{again}"


def _next_step(result: SelectResult) -> str:
    command = "audit" if result.purpose == "measure" else "train"
    return (
        f"Next: fill in the column {result.target!r}, keep the sheet with the other verdicts, and "
        f"run fbetacut {command} on them."
    )
