"""The command that looks back at one decision."""

from typing import Annotated

import typer

from fbetacut.cli.flags import AsJson, with_flags
from fbetacut.cli.output import emit, note, working
from fbetacut.io.home import Home
from fbetacut.registry.addresses import tracking_uri
from fbetacut.reports.explanation import show_explanation
from fbetacut.schemas.settings.flows import ExplainSettings


@with_flags(ExplainSettings, without=("date",))
def explain(
    settings: ExplainSettings,
    wanted: Annotated[str, typer.Argument(metavar="ID", help="A value of the id column.")],
    as_json: AsJson = False,
) -> None:
    """Show why a row was flagged or not, and replay the decision from the record."""
    with working():
        note(f"MLflow: {tracking_uri(Home.find())}")
        from fbetacut.decisions import explanation

        result = explanation.explain(wanted, settings)
    emit(result, show_explanation, as_json)
