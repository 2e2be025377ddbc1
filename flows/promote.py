from fbetacut.runtime.declare import settings_flow
from fbetacut.schemas.results.commands import ChampionResult
from fbetacut.schemas.settings.flows import PromoteSettings
from fbetacut.tasks.champion import promote_version


@settings_flow
def promote(settings: PromoteSettings) -> ChampionResult:
    """Make a version the champion, whatever the gate said, and lift any pin."""
    return promote_version(settings)
