"""Results for the terminal. Users' text is printed as it is, never read as markup."""

import shlex
from collections.abc import Iterable, Mapping

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from fbetacut.reports.summary import Section, Summary
from fbetacut.schemas.results.commands import ValidationResult

_STYLES = {"good": "bold green", "attention": "bold yellow", "alarm": "bold white on red"}


def console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def table(rows: list[list[str]], *, numbers_from: int | None = None) -> Table:
    grid = Table(box=box.SIMPLE_HEAD)
    for position, header in enumerate(rows[0]):
        is_number = numbers_from is not None and position >= numbers_from
        grid.add_column(Text(header), justify="right" if is_number else "left", overflow="fold")
    for row in rows[1:]:
        grid.add_row(*map(Text, row))
    return grid


def show(
    summary: Summary, sections: Iterable[Section] = (), links: Mapping[str, str] | None = None
) -> None:
    out = console()
    out.print()
    out.print(summary.headline, style=_STYLES[summary.tone])
    for line in summary.lines:
        out.print(line)
    for position, step in enumerate(summary.steps):
        out.print(f"{'Next:' if position == 0 else '':6}{step.sentence}")
        if step.command:  # on a line of its own, to be copied
            out.print(f"{'':8}{step.command}", style="cyan")
    ends_in_space = False
    for section in sections:
        if not section.page_only:
            out.print("\n" * (not ends_in_space) + f"{section.title}", style="bold")
            for paragraph in section.paragraphs:
                out.print(paragraph)
            if section.table:
                out.print(table(section.table, numbers_from=1), soft_wrap=False)
            ends_in_space = bool(section.table)
    if links and not ends_in_space:
        out.print()
    for name, address in (links or {}).items():
        out.print(f"{name + ':':8}{address}")


def show_validation(result: ValidationResult, train_arguments: list[str]) -> None:
    out = console()
    out.print(table([["Column", "Read as"], *map(list, result.columns.items())]), soft_wrap=False)
    out.print(
        f"{result.rows:,} rows: {result.positives:,} positive ({result.positive!r}), "
        f"{result.unlabeled:,} unlabeled. Ready to train.",
        style="bold",
    )
    out.print(f"Next: {shlex.join(['fbetacut', 'train', *train_arguments])}")
