"""Check a run's tables."""

from fbetacut.core.table import Inputs, Table
from fbetacut.schemas.labeled import CheckedLabeled, check_labeled
from fbetacut.schemas.settings import TrainSettings
from fbetacut.schemas.training import TrainingData, check_training_data
from fbetacut.tasks.step import say, say_findings, step


@step
def validate_labeled(table: Table, settings: TrainSettings) -> CheckedLabeled:
    """Holds its findings back, so that they come in one report with the pool's."""
    labeled = check_labeled(table, settings)
    say(f"Found {len(labeled.contract.features)} features")
    return labeled


@step
def validate_pool(inputs: Inputs, labeled: CheckedLabeled, settings: TrainSettings) -> TrainingData:
    data = check_training_data(inputs, labeled, settings)
    say_findings(data.findings)
    return data
