from fbetacut.flows.declare import settings_flow
from fbetacut.schemas.results import ChampionResult
from fbetacut.schemas.settings import RollbackSettings
from fbetacut.tasks.steering import roll_back


@settings_flow
def rollback(settings: RollbackSettings) -> ChampionResult:
    """Go back to the previous champion, and pin it until somebody unpins or promotes."""
    return roll_back(settings)
