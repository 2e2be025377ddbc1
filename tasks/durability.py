"""Stop a worker's run before it stores anything where it would be lost.

`deploy` checks what it can, but only the worker knows its own environment and disk.
"""

import os

from fbetacut.errors import InputError
from fbetacut.schemas.durability import is_server, record_would_be_lost, records_in_home
from fbetacut.schemas.settings import ModelSettings, ScoreSettings
from fbetacut.stores.home import DEPLOYED_FROM, Home
from fbetacut.stores.registry import Registry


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
    return bool(
        settings.id or Registry(settings.model).resolve(settings.version).load().roles.get("id")
    )
