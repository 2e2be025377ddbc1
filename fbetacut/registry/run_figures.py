"""A run's figures in MLflow: as metrics for people, and whole for a later run that repeats it."""

from pydantic import ValidationError

from fbetacut.core.figures import Figures
from fbetacut.registry.runs import Run

_FILE = "figures.json"


def log_figures(run: Run, figures: Figures) -> None:
    run.log_metrics(figures.metrics())
    if figures.measured:
        run.tag({"evaluation": figures.measured.method})
    elif figures.not_measured:
        run.tag({"not_measured": figures.not_measured})
    write_figures(run, figures)


def write_figures(run: Run, figures: Figures) -> None:
    run.log_files({_FILE: figures.model_dump_json()})


def read_figures(run: Run) -> Figures | None:
    """None if they are lost or damaged. The same data and settings give them again."""
    try:
        return Figures.model_validate_json(run.read_file(_FILE))
    except (FileNotFoundError, ValidationError):
        return None
