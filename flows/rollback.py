from fbetacut.runtime.declare import settings_flow
from fbetacut.schemas.results.commands import ChampionResult
from fbetacut.schemas.settings.flows import RollbackSettings
from fbetacut.tasks.champion import roll_back


@settings_flow
def rollback(settings: RollbackSettings) -> ChampionResult:
    """Go back to the previous champion, and pin it until somebody unpins or promotes."""
    return roll_back(settings)
