"""Changes of champion that a person asks for."""

from uuid import UUID

from prefect.client.orchestration import get_client
from prefect.runtime import flow_run

from fbetacut.registry import promotion
from fbetacut.registry.request import Request
from fbetacut.registry.versions import Registry
from fbetacut.reports import markdown
from fbetacut.reports.status import summarise
from fbetacut.runtime.run_page import show_summary
from fbetacut.runtime.step import step
from fbetacut.schemas.results.commands import ChampionResult
from fbetacut.schemas.settings.flows import ChangeSettings, PromoteSettings, RollbackSettings


@step
def promote_version(settings: PromoteSettings) -> ChampionResult:
    registry = Registry(settings.model)
    return _announce(promotion.promote(registry, settings.version, settings.reason, _request()))


@step
def roll_back(settings: RollbackSettings) -> ChampionResult:
    registry = Registry(settings.model)
    result = promotion.rollback(registry, settings.reason, settings.from_version, _request())
    return _announce(result)


@step
def lift_pin(settings: ChangeSettings) -> ChampionResult:
    return _announce(promotion.unpin(Registry(settings.model), settings.reason, _request()))


def _request() -> Request | None:
    """A deployed run is made when Submit is clicked, and may be set to start later."""
    with get_client(sync_client=True) as client:
        run = client.read_flow_run(UUID(flow_run.id))
    if not (run.deployment_id and run.created and run.expected_start_time):
        return None
    return Request(min(run.created, run.expected_start_time), run.expected_start_time)


def _announce(result: ChampionResult) -> ChampionResult:
    show_summary(markdown.summary(summarise(result)))
    return result
