"""The commands that show and change which version is live. They need no Prefect server."""

from contextlib import suppress
from typing import TYPE_CHECKING

from fbetacut.cli.flags import AsJson, with_flags
from fbetacut.cli.output import emit, note, warn, working
from fbetacut.io.home import Home
from fbetacut.registry.addresses import tracking_uri
from fbetacut.registry.request import Request
from fbetacut.reports.status import show_champion, show_status
from fbetacut.runtime.importing import import_quickly
from fbetacut.schemas.results.commands import ChampionResult
from fbetacut.schemas.settings.flows import (
    ChangeSettings,
    ModelSettings,
    PromoteSettings,
    RollbackSettings,
)

if TYPE_CHECKING:
    from fbetacut.registry.versions import Registry


@with_flags(ModelSettings)
def status(settings: ModelSettings, as_json: AsJson = False) -> None:
    """Show the versions, which one is live, and every change with its reason."""
    registry = _registry(settings)
    from fbetacut.registry import promotion
    from fbetacut.runtime.model_page import find_page

    result = promotion.status(registry).model_copy(update={"page": find_page(registry)})
    emit(result, show_status, as_json)


@with_flags(PromoteSettings)
def promote(settings: PromoteSettings, as_json: AsJson = False) -> None:
    """Make a version the champion, whatever the gate said, and lift any pin."""
    registry = _registry(settings)
    from fbetacut.registry import promotion

    result = promotion.promote(registry, settings.version, settings.reason)
    _conclude("promote", result, as_json)


@with_flags(RollbackSettings)
def rollback(settings: RollbackSettings, as_json: AsJson = False) -> None:
    """Go back to the previous champion, and pin it until somebody unpins or promotes."""
    # Dated before the slow imports. Whoever names the version has said which champion they saw.
    request = None if settings.from_version else Request.now()
    registry = _registry(settings)
    from fbetacut.registry import promotion

    result = promotion.rollback(registry, settings.reason, settings.from_version, request)
    _conclude("rollback", result, as_json)


@with_flags(ChangeSettings)
def unpin(settings: ChangeSettings, as_json: AsJson = False) -> None:
    """Let retraining replace the champion again, after a rollback."""
    registry = _registry(settings)
    from fbetacut.registry import promotion

    _conclude("unpin", promotion.unpin(registry, settings.reason), as_json)


def _conclude(command: str, result: ChampionResult, as_json: bool) -> None:
    from fbetacut.runtime.model_page import note_result

    with working():
        note_result(result.model, command, result, warn)
    emit(result, show_champion, as_json)


def _registry(settings: ModelSettings) -> "Registry":
    """A store that cannot work is refused before the slow imports."""
    note(f"MLflow: {tracking_uri(Home.find())}")
    with working():
        import_quickly("fbetacut.registry.promotion")
        from fbetacut.registry.versions import Registry
        from fbetacut.runtime.dead_runs import close_dead_runs

        registry = Registry(settings.model)
        with suppress(Exception):  # whoever may only read the store must still get an answer
            close_dead_runs(settings)
        return registry
