"""The tables that a version was made from, which the next run is likely to read again."""

from pathlib import Path

from mlflow.exceptions import MlflowException

from fbetacut.registry.connection import connect
from fbetacut.registry.faults import is_missing
from fbetacut.registry.versions import Version
from fbetacut.schemas.settings.job import JobPaths
from fbetacut.schemas.settings.locations import is_remote


def training_paths(version: Version) -> JobPaths:
    paths = JobPaths()
    for run_id in dict.fromkeys([version.run_id, version.tags.get("trained_in", version.run_id)]):
        try:
            settings = connect().get_run(run_id).data.params
        except MlflowException as error:
            if not is_missing(error):
                raise
            continue
        # Nobody knows any more what a relative path was relative to.
        known = {k: v for k, v in settings.items() if is_remote(v) or Path(v).is_absolute()}
        paths += JobPaths.of({"train": known})  # whose inputs include those of rethreshold
    return paths
