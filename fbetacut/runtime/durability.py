"""Stop a work pool's run before it stores anything on a worker's own disk, where it is lost.

`deploy` checks what it can, but only the worker knows its own environment and disk.
"""

import os

from fbetacut.errors import InputError
from fbetacut.io.home import DEPLOYED_FROM, Home
from fbetacut.schemas.settings.flows import ModelSettings, ScoreSettings


def is_server(tracking_uri: str | None) -> bool:
    scheme, separator, _ = (tracking_uri or "").partition(":")
    return bool(separator) and not scheme.startswith(("file", "sqlite"))


def records_in_home(settings: ScoreSettings) -> bool:
    return settings.record.enabled and not settings.record_folder


def record_would_be_lost(job: str) -> InputError:
    return InputError(
        f"{job} has no record_folder, and MLflow is on a server, so the decision record would lie "
        "on the disk of whichever worker scores. In the job file, set record_folder to an object "
        "store or a folder that lasts and that all workers see, or keep no record with "
        "`record: {enabled: false}`. Then run `fbetacut deploy` again."
    )


def check_worker(settings: ModelSettings) -> None:
    if DEPLOYED_FROM not in os.environ:
        return
    home, tracking_uri = Home.find(), os.environ.get("MLFLOW_TRACKING_URI")
    if not (tracking_uri or os.environ.get("FBETACUT_HOME") or home.path.is_dir()):
        raise InputError(
            f"This worker has no MLFLOW_TRACKING_URI and does not see {home.path}, so its models "
            "would lie on its own disk. Start it with MLFLOW_TRACKING_URI set."
        )
    if not (isinstance(settings, ScoreSettings) and records_in_home(settings)):
        return
    # A home that holds the registry, or this model's earlier decisions, is one that lasts.
    if not is_server(tracking_uri) or home.mlflow_file.exists():
        return
    if not (home.records / settings.model).is_dir() and _has_id(settings):
        raise record_would_be_lost(f"The job {settings.model!r}")


def _has_id(settings: ScoreSettings) -> bool:
    """Without one, nothing is recorded."""
    from fbetacut.registry.versions import Registry  # `--help` imports this module

    return bool(
        settings.id or Registry(settings.model).resolve(settings.version).load().roles.get("id")
    )
