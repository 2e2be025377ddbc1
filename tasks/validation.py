"""Check a run's tables."""

from fbetacut.core.findings import Finding, raise_on_errors
from fbetacut.core.sample import Pool
from fbetacut.core.table import Inputs, Table
from fbetacut.schemas.labeled import CheckedLabeled, check_labeled
from fbetacut.schemas.pool import check_pool, make_pool
from fbetacut.schemas.settings import RethresholdSettings, TrainSettings
from fbetacut.schemas.training import TrainingData, check_training_data
from fbetacut.stores.saved_model import SavedModel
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


@step
def validate_new_pool(
    table: Table, model: SavedModel, settings: RethresholdSettings
) -> tuple[Pool, list[Finding]]:
    contract = model.rule.eta.contract.stated(settings.read.notations, settings.read.missing)
    weight = model.roles.get("weight")
    raise_on_errors(findings := check_pool(table, contract, weight))
    say_findings(findings)
    return make_pool([table.frame], contract, weight), findings
