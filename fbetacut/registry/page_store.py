"""Where a model's page is kept: as the artifact of one MLflow run, whose tags are its notes."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from mlflow.entities import RunTag
from mlflow.exceptions import MlflowException

from fbetacut.io.atomic import replacing
from fbetacut.registry.runs import Run
from fbetacut.registry.versions import Registry

_FILE = "index.html"
# Notes of another format would get another prefix.
_PREFIX = "note1."
_NOTE = "mlflow.note.content"
_LINK = "The model's page"


@dataclass(frozen=True)
class PageStore:
    registry: Registry
    run: Run

    @classmethod
    def find(cls, registry: Registry) -> Self | None:
        """Runs that begin the page at once all settle on the first of theirs."""
        client = registry.client
        experiment = client.get_experiment_by_name(f"{registry.model} page")
        if experiment is None or experiment.lifecycle_stage != "active":
            return None
        order = ["attributes.start_time ASC", "attributes.run_id ASC"]
        for found in client.search_runs([experiment.experiment_id], max_results=1, order_by=order):
            info = found.info
            return cls(registry, Run(client, info.run_id, info.experiment_id, info.artifact_uri))
        return None

    @classmethod
    def open(cls, registry: Registry) -> Self:
        if found := cls.find(registry):
            return found
        (run := Run.start(f"{registry.model} page", _LINK, {}, {})).end()
        if (first := cls.find(registry)) is None or first.run.id == run.id:
            return cls(registry, run)
        registry.client.delete_run(run.id)
        return first

    @property
    def url(self) -> str:
        return self.run.artifact_url(_FILE)

    @property
    def place(self) -> str:
        """A path where the page is on this machine, else its address."""
        return self.run.locate(_FILE)

    def notes(self) -> dict[str, str]:
        tags = self.run.read()[1]
        return {k.removeprefix(_PREFIX): v for k, v in tags.items() if k.startswith(_PREFIX)}

    def add(self, notes: Mapping[str, str]) -> None:
        """Without secrets. `Run.tag` would take those out itself, and break the JSON."""
        tags = [RunTag(_PREFIX + key, note) for key, note in notes.items()]
        self.run.client.log_batch(self.run.id, tags=tags, synchronous=True)

    def forget(self, keys: Iterable[str]) -> None:
        for key in keys:
            with suppress(MlflowException):  # another run was quicker
                self.run.client.delete_tag(self.run.id, _PREFIX + key)

    def write(self, page: str) -> None:
        if "://" in self.place:
            self.run.log_files({_FILE: page})
            return
        with replacing(Path(self.place)) as draft:  # MLflow would copy over it in place
            draft.write_bytes(page.encode())

    def link_from(self, description: str) -> None:
        """The registered model, which has that `description`, and its experiment."""
        # Relative, so that it holds under any name and port of the server.
        link = f"[{_LINK}]({self.url[self.url.index('#') :]})"
        if link in description:
            return
        client, model = self.registry.client, self.registry.model
        if experiment := client.get_experiment_by_name(model):
            note = _with_link(experiment.tags.get(_NOTE, ""), link)
            client.set_experiment_tag(experiment.experiment_id, _NOTE, note)
        client.update_registered_model(model, _with_link(description, link))


def _with_link(text: str, link: str) -> str:
    """What people have written there stays."""
    rest = re.sub(rf"\[{_LINK}\]\(\S*\)", "", text).strip()
    return f"{link}\n\n{rest}".strip()
