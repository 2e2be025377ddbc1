"""Results for the terminal. Users' text is printed as it is, never read as markup."""

import shlex

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from fbetacut.reports import wording
from fbetacut.schemas.results.commands import ScoreResult, ValidationResult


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


def show_score(result: ScoreResult) -> None:
    out = console()
    out.print(
        f"\nFlagged {result.flagged:,} of {result.rows:,} rows with version {result.version} of "
        f"{result.model} (score above {wording.decimal(result.threshold)}).",
        style="bold",
    )
    if result.rejected:
        out.print(f"Rejected: {result.rejected:,}, with the reasons in {result.rejects}")
    if result.reviewed:
        out.print(f"Not flagged again, since they have a verdict: {result.reviewed:,} rows")
    if not result.trial:
        out.print(f"Next: work through the rows with flag 1 in {result.out}")


def show_validation(result: ValidationResult, train_arguments: list[str]) -> None:
    out = console()
    out.print(table([["Column", "Read as"], *map(list, result.columns.items())]), soft_wrap=False)
    out.print(
        f"{result.rows:,} rows: {result.positives:,} positive ({result.positive!r}), "
        f"{result.unlabeled:,} unlabeled. Ready to train.",
        style="bold",
    )
    out.print(f"Next: {shlex.join(['fbetacut', 'train', *train_arguments])}")
