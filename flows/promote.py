from fbetacut.flows.declare import settings_flow
from fbetacut.schemas.results import ChampionResult
from fbetacut.schemas.settings import PromoteSettings
from fbetacut.tasks.steering import promote_version


@settings_flow
def promote(settings: PromoteSettings) -> ChampionResult:
    """Make a version the champion, whatever the gate said, and lift any pin."""
    return promote_version(settings)
