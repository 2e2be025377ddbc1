from fbetacut.runtime.declare import settings_flow
from fbetacut.schemas.results.commands import ChampionResult
from fbetacut.schemas.settings.flows import ChangeSettings
from fbetacut.tasks.champion import lift_pin


@settings_flow
def unpin(settings: ChangeSettings) -> ChampionResult:
    """Let retraining replace the champion again, after a rollback."""
    return lift_pin(settings)
