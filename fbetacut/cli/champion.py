"""The commands that show and change which version is live. They need no Prefect server."""

from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from fbetacut.cli import options
from fbetacut.cli.output import emit, note, working
from fbetacut.io.home import Home
from fbetacut.io.job_file import read_job
from fbetacut.registry.request import Request
from fbetacut.reports.status import show_champion, show_status
from fbetacut.schemas.settings.flows import (
    ChangeSettings,
    ModelSettings,
    PromoteSettings,
    RollbackSettings,
)

if TYPE_CHECKING:
    from fbetacut.registry.versions import Registry

Reason = Annotated[str | None, options.flag("reason", "TEXT", ChangeSettings)]


def status(
    model: options.Model = None, config: options.Config = None, as_json: options.AsJson = False
) -> None:
    """Show the versions, which one is live, and every change with its reason."""
    settings = read_job(config).settings(ModelSettings, **locals())
    from fbetacut.registry import promotion

    emit(promotion.status(_registry(settings)), show_status, as_json)


def promote(
    version: Annotated[int, typer.Argument(help=options.help_for("version", PromoteSettings))],
    reason: Reason = None,
    model: options.Model = None,
    config: options.Config = None,
    as_json: options.AsJson = False,
) -> None:
    """Make a version the champion, whatever the gate said, and lift any pin."""
    settings = read_job(config).settings(PromoteSettings, **locals())
    from fbetacut.registry import promotion

    emit(promotion.promote(_registry(settings), version, reason), show_champion, as_json)


def rollback(
    from_version: Annotated[int | None, options.flag("from_version", "N", RollbackSettings)] = None,
    reason: Reason = None,
    model: options.Model = None,
    config: options.Config = None,
    as_json: options.AsJson = False,
) -> None:
    """Go back to the previous champion, and pin it until somebody unpins or promotes."""
    settings = read_job(config).settings(RollbackSettings, **locals())
    # Dated before the slow imports. Whoever names the version has said which champion they saw.
    request = None if from_version else Request.now()
    from fbetacut.registry import promotion

    result = promotion.rollback(_registry(settings), reason, from_version, request)
    emit(result, show_champion, as_json)


def unpin(
    reason: Reason = None,
    model: options.Model = None,
    config: options.Config = None,
    as_json: options.AsJson = False,
) -> None:
    """Let retraining replace the champion again, after a rollback."""
    settings = read_job(config).settings(ChangeSettings, **locals())
    from fbetacut.registry import promotion

    emit(promotion.unpin(_registry(settings), reason), show_champion, as_json)


def _registry(settings: ModelSettings) -> "Registry":
    from fbetacut.registry.versions import Registry
    from fbetacut.runtime.dead_runs import close_dead_runs

    note(f"MLflow: {Home.find().tracking_uri()}")
    with working():
        registry = Registry(settings.model)
        with suppress(Exception):  # whoever may only read the store must still get an answer
            close_dead_runs(settings)
        return registry
