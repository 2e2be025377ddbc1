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
    """Runs that begin the page at once may each make an MLflow run, and note something in it.

    The first of those holds the page. `tags` are those of all, as they were found, the first last.
    """

    registry: Registry
    run: Run
    tags: Mapping[str, Mapping[str, str]]

    @classmethod
    def find(cls, registry: Registry) -> Self | None:
        client = registry.client
        experiment = client.get_experiment_by_name(f"{registry.model} page")
        if experiment is None or experiment.lifecycle_stage != "active":
            return None
        order = ["attributes.start_time ASC", "attributes.run_id ASC"]
        if not (found := client.search_runs([experiment.experiment_id], order_by=order)):
            return None
        info = found[0].info
        first = Run(client, info.run_id, info.experiment_id, info.artifact_uri)
        return cls(registry, first, {run.info.run_id: run.data.tags for run in reversed(found)})

    @classmethod
    def open(cls, registry: Registry) -> Self:
        if found := cls.find(registry):
            return found
        (run := Run.start(f"{registry.model} page", _LINK, {}, {})).end()
        return cls.find(registry) or cls(registry, run, {})

    @property
    def url(self) -> str:
        return self.run.artifact_url(_FILE)

    @property
    def place(self) -> str:
        """A path where the page is on this machine, else its address."""
        return self.run.locate(_FILE)

    def notes(self) -> dict[str, str]:
        tags = (tag for own in self.tags.values() for tag in own.items())
        return {k.removeprefix(_PREFIX): v for k, v in tags if k.startswith(_PREFIX)}

    def add(self, notes: Mapping[str, str]) -> None:
        """Without secrets. `Run.tag` would take those out itself, and break the JSON."""
        tags = [RunTag(_PREFIX + key, note) for key, note in notes.items()]
        self.run.client.log_batch(self.run.id, tags=tags, synchronous=True)

    def forget(self, keys: Iterable[str]) -> None:
        tags = {_PREFIX + key for key in keys}
        for run_id, own in self.tags.items():
            for tag in tags.intersection(own):
                with suppress(MlflowException):  # another run was quicker
                    self.run.client.delete_tag(run_id, tag)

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
