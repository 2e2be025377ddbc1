"""Stored links follow the embedded servers to their new ports."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import count

from mlflow.exceptions import MlflowException
from prefect.client.orchestration import get_client
from prefect.client.schemas.actions import ArtifactUpdate
from prefect.client.schemas.sorting import ArtifactSort

from fbetacut.registry.connection import connect
from fbetacut.registry.runs import PAGE_SIZE, pages

_NOTE = "mlflow.note.content"
_ARTIFACTS_A_PAGE = 200


def move_links(before: Mapping[str, str], now: Mapping[str, str]) -> None:
    """Both hold addresses by server. A user's own server is not in `now`, and is left alone."""
    moved = {before[name]: address for name, address in now.items() if before[name] != address}
    if not moved:
        return
    pattern = re.compile(f"({'|'.join(map(re.escape, moved))})(?=/)")

    def mend(text: str) -> str:
        return pattern.sub(lambda found: moved[found[0]], text)

    if "prefect" in now:
        _in_prefect(mend)
    if "mlflow" in now:
        _in_mlflow(mend)


def _in_prefect(mend: Callable[[str], str]) -> None:
    with get_client(sync_client=True) as client:
        for offset in count(step=_ARTIFACTS_A_PAGE):
            page = client.read_artifacts(
                sort=ArtifactSort.ID_DESC, limit=_ARTIFACTS_A_PAGE, offset=offset
            )
            if not page:
                return
            for artifact in page:
                if isinstance(text := artifact.data, str) and mend(text) != text:
                    client.update_artifact(artifact.id, ArtifactUpdate(data=mend(text)))


def _in_mlflow(mend: Callable[[str], str]) -> None:
    client = connect()
    experiments = [*pages(client.search_experiments)]
    for experiment in experiments:
        if mend(note := experiment.tags.get(_NOTE, "")) != note:
            client.set_experiment_tag(experiment.experiment_id, _NOTE, mend(note))
    for model in pages(client.search_registered_models):
        if mend(description := model.description or "") != description:
            client.update_registered_model(model.name, mend(description))
    ids = [experiment.experiment_id for experiment in experiments]
    for run in pages(lambda **page: client.search_runs(ids, max_results=PAGE_SIZE, **page)):
        for key in (_NOTE, "prefect_url"):
            if mend(text := run.data.tags.get(key, "")) != text:
                with suppress(MlflowException):  # deleted meanwhile
                    client.set_tag(run.info.run_id, key, mend(text))
