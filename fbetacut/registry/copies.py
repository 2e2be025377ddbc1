"""Copies of runs' outputs among their artifacts."""

import datetime as dt
from contextlib import suppress

from mlflow.entities import ViewType
from mlflow.exceptions import MlflowException

from fbetacut.registry.runs import Run, search_runs


def keep_copy(run: Run, name: str, content: bytes, date: dt.date) -> str:
    """Returns its address. The tags come first, so that no copy is out of `empty_copies`' reach."""
    run.tag({"download": (artifact := f"download/{name}"), "download_date": date})
    run.log_files({artifact: content})
    return run.download_url(artifact)


def empty_copies(model: str, first_kept: dt.date) -> None:
    """MLflow's client can replace an artifact, but not delete it."""
    for found in [*search_runs(model, "tags.download LIKE 'download/%'", ViewType.ALL)]:
        if found.data.tags.get("download_date", "") < str(first_kept):
            (run := Run.open(found.info.run_id)).log_files({found.data.tags["download"]: b""})
            with suppress(MlflowException):  # a deleted run's tags cannot be changed
                run.client.delete_tag(run.id, "download")
