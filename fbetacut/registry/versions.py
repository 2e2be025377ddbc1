"""One registered model's versions, and which of them is live."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import dataclass, field

from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion, RegisteredModel
from mlflow.exceptions import MlflowException

from fbetacut.core.base.findings import quoted
from fbetacut.errors import InputError
from fbetacut.registry.connection import connect, once_visible
from fbetacut.registry.faults import DeniedError, is_missing, is_taken
from fbetacut.registry.pyfunc import read_model
from fbetacut.registry.runs import Run
from fbetacut.registry.saved_model import SavedModel

CHAMPION = "champion"
PAGE_SIZE = 1000
_LATEST = 10
_NO_TAG = "lock.none"


@dataclass(frozen=True)
class Version:
    model: str
    number: int
    run_id: str
    created: dt.datetime
    tags: Mapping[str, str]
    is_copy: bool = False

    def __str__(self) -> str:
        return f"version {self.number} of {self.model!r}"

    @property
    def uri(self) -> str:
        return f"models:/{self.model}/{self.number}"

    @property
    def is_ours(self) -> bool:
        """Registered by a run of this model. MLflow gives a copy the tags of its original."""
        return "digest" in self.tags and not self.is_copy

    def run(self) -> Run:
        try:
            return Run.open(self.run_id)
        except MlflowException as error:
            if self.run_id and not is_missing(error):
                raise
        raise InputError(
            f"MLflow has no run for {self}, and so no fbetacut model. Restore it from a backup or "
            "delete that version. If something else registered it, choose another --model."
        )

    def load(self) -> SavedModel:
        return read_model(self.run(), str(self))


@dataclass(frozen=True)
class Registry:
    model: str
    client: MlflowClient = field(default_factory=connect)

    def create(self) -> None:
        if self.read() is None:
            self._create()
            once_visible(self.read)

    def read(self) -> RegisteredModel | None:
        try:
            return self.client.get_registered_model(self.model)
        except MlflowException as error:
            if not is_missing(error):
                raise
        except DeniedError:  # which is also the answer for a model that does not exist yet
            if not self._may_be_new():
                raise
        return None

    def check_writable(self) -> None:
        """Changes nothing, unless only creating the model can tell that it is nobody else's."""
        try:
            self.client.delete_registered_model_tag(self.model, _NO_TAG)
        except MlflowException as error:
            if not is_missing(error):
                raise
        except DeniedError:
            self._create()
            self.client.delete_registered_model_tag(self.model, _NO_TAG)

    def register(self, run: Run, tags: Mapping[str, str]) -> Version:
        self.create()
        source = f"{run.artifact_uri}/model"
        stored = self.client.create_model_version(self.model, source, run.id, dict(tags))
        return once_visible(lambda: self._find(int(stored.version)))

    def tag(self, number: int, key: str, value: str) -> None:
        self.client.set_model_version_tag(self.model, str(number), key, value)

    def champion_number(self) -> int | None:
        registered = self.read()
        number = registered.aliases.get(CHAMPION) if registered else None
        return None if number is None else int(number)

    def champion(self) -> Version | None:
        return None if (number := self.champion_number()) is None else self.version(number)

    def versions(self) -> list[Version]:
        """All of them, the oldest first."""
        found, token = [], None
        while True:
            page = self.client.search_model_versions(
                f"name = '{self.model}'", PAGE_SIZE, ["version_number ASC"], token
            )
            found += [_version(stored) for stored in page]
            if not (token := page.token):
                return found

    def require(self) -> None:
        if self.read() is None:
            raise InputError(f"There is no model {self.model!r}. {self._hint()}")

    def other_models(self) -> list[str]:
        return [model.name for model in self.client.search_registered_models(max_results=7)]

    def set_champion(self, number: int) -> None:
        self.client.set_registered_model_alias(self.model, CHAMPION, str(number))

    def version(self, number: int) -> Version:
        if (found := self._find(number)) is None:
            raise InputError(f"Model {self.model!r} has no version {number}. {self._hint()}")
        return found

    def resolve(self, number: int | None = None) -> Version:
        """That version, or for None the champion."""
        version = self.champion() if number is None else self.version(number)
        if version is None:
            hint = self._hint()
            if self.read() is not None:
                hint += f" `fbetacut promote VERSION --model {self.model}` makes one live."
            raise InputError(f"Model {self.model!r} has no champion. {hint}")
        return version

    def _create(self) -> None:
        try:
            self.client.create_registered_model(self.model)
        except MlflowException as error:
            if not is_taken(error):
                raise

    def _find(self, number: int) -> Version | None:
        try:
            return _version(self.client.get_model_version(self.model, str(number)))
        except MlflowException as error:
            if not is_missing(error):
                raise
        except DeniedError:
            if self.read() is not None and any(v.number == number for v in self.versions()):
                raise
        return None

    def _may_be_new(self) -> bool:
        """Somebody else's model shows by its experiment, which is refused only if it exists."""
        try:
            self.client.get_experiment_by_name(self.model)
        except DeniedError:
            return False
        return not self.client.search_registered_models(f"name = '{self.model}'")

    def _hint(self) -> str:
        if self.read() is not None:
            return f"`fbetacut status --model {self.model}` lists its versions."
        others = self.other_models()
        return "Train it first" + (
            f", or pass --model with one of {quoted(others)}." if others else "."
        )


class LatestOnly(Registry):
    """For reading what is live, at a cost that does not grow. The history keeps every pin and
    change of champion with the champion too.
    """

    def versions(self) -> list[Version]:
        wanted, order = f"name = '{self.model}'", ["version_number DESC"]
        latest = self.client.search_model_versions(wanted, _LATEST, order)
        found = {version.number: version for version in map(_version, latest)}
        if (live := self.champion_number()) and live not in found:
            found[live] = self.version(live)
        return [found[number] for number in sorted(found)]


def _version(stored: ModelVersion) -> Version:
    return Version(
        stored.name,
        int(stored.version),
        stored.run_id or "",
        dt.datetime.fromtimestamp(stored.creation_timestamp / 1000, dt.UTC),
        stored.tags,
        (stored.source or "").startswith("models:/"),
    )
