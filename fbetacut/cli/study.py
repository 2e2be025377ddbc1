"""The command that reproduces the theory."""

from fbetacut.cli.flags import AsJson, with_flags
from fbetacut.cli.output import emit
from fbetacut.cli.session import run_flow
from fbetacut.schemas.settings.study import StudySettings


@with_flags(StudySettings, helps={"model": "Record to the experiment NAME-study."})
def study(settings: StudySettings, as_json: AsJson = False) -> None:
    """Measure how fast the excess F-score falls with more labels, against the proven rate."""
    result = run_flow("study", settings)
    from fbetacut.reports.study import show_study

    emit(result, show_study, as_json)
