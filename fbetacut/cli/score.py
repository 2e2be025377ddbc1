"""The command that scores."""

from typing import Annotated

import typer

from fbetacut.cli.flags import AsJson, with_flags
from fbetacut.cli.output import emit
from fbetacut.cli.session import run_flow
from fbetacut.reports.terminal import show_score
from fbetacut.schemas.settings.flows import ScoreSettings

AllowChange = Annotated[
    list[str] | None,
    typer.Option(
        "--allow-change",
        metavar="COL",
        help="Score although this column looks broken. Adds to pool_check.ignore.",
    ),
]


@with_flags(ScoreSettings)
def score(
    settings: ScoreSettings, allow_change: AllowChange = None, as_json: AsJson = False
) -> None:
    """Score a table with the champion, and flag the rows above its threshold."""
    check = settings.pool_check.ignoring(*allow_change or [])
    result = run_flow("score", settings.model_copy(update={"pool_check": check}))
    emit(result, show_score, as_json)
