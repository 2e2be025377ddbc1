"""Changes of champion that a person asks for. Never retried: two rollbacks go back twice."""

from prefect.artifacts import create_markdown_artifact

from fbetacut.reports import markdown
from fbetacut.reports.status import champion_sentence
from fbetacut.schemas.results import ChampionResult
from fbetacut.schemas.settings import PromoteSettings, RollbackSettings
from fbetacut.stores import promotion
from fbetacut.stores.registry import Registry
from fbetacut.tasks.step import say, step


@step
def promote_version(settings: PromoteSettings) -> ChampionResult:
    return _announce(promotion.promote(Registry(settings.model), settings.version, settings.reason))


@step
def roll_back(settings: RollbackSettings) -> ChampionResult:
    registry = Registry(settings.model)
    return _announce(promotion.rollback(registry, settings.reason, settings.from_version))


def _announce(result: ChampionResult) -> ChampionResult:
    say(champion_sentence(result))
    create_markdown_artifact(markdown.escape(champion_sentence(result)), key="summary")
    return result
