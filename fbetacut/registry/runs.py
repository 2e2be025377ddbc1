"""MLflow runs."""

import json
import posixpath
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self
from urllib.parse import urlencode, urlparse
from urllib.request import url2pathname

from mlflow import MlflowClient, artifacts
from mlflow.entities import Metric, Param, RunTag, ViewType
from mlflow.exceptions import MlflowException

from fbetacut import __version__
from fbetacut.errors import InputError
from fbetacut.io.home import Home
from fbetacut.io.secrets import redact
from fbetacut.registry.addresses import is_embedded, ui_address
from fbetacut.registry.connection import connect, once_visible
from fbetacut.registry.faults import DeniedError, artifact_faults, denied, is_missing, is_taken

_MAX_TAG_LENGTH = 5000
PAGE_SIZE = 1000
_PROBE = "fbetacut.txt"
_MODEL_TAG = "fbetacut.model"
_COLUMNS = [f"metrics.`{name}`" for name in ("threshold", "expected_fscore", "fscore")]
# Without it, the UI opens its view for language models.
_VIEW = "workflowType=machine_learning"
_EXPERIMENT_TAGS = {
    "mlflow.experimentKind": "custom_model_development",
    "mlflow.sharedViewState.fbetacut": json.dumps({"selectedColumns": _COLUMNS}),
}


@dataclass(frozen=True)
class Run:
    client: MlflowClient
    id: str
    experiment_id: str
    artifact_uri: str

    @classmethod
    def start(
        cls, experiment: str, name: str, settings: Mapping[str, Any], tags: Mapping[str, object]
    ) -> Self:
        client, first_tags = connect(), {key: _tag_text(value) for key, value in tags.items()}
        try:
            experiment_id = _experiment_id(client, experiment, first_tags.get("model"))
            info = client.create_run(experiment_id, None, first_tags, name).info
        except DeniedError:
            raise denied(f"EDIT on the experiment {experiment!r}") from None
        run = cls(client, info.run_id, info.experiment_id, info.artifact_uri)
        once_visible(run._exists)
        run._log(params=[Param(key, _tag_text(value)) for key, value in settings.items()])
        return run

    @classmethod
    def open(cls, run_id: str) -> Self:
        info = (client := connect()).get_run(run_id).info
        return cls(client, run_id, info.experiment_id, info.artifact_uri)

    @classmethod
    def search(cls, model: str, condition: str) -> list[Self]:
        runs = search_runs(model, condition)
        client = connect()
        return [cls(client, r.info.run_id, r.info.experiment_id, r.info.artifact_uri) for r in runs]

    @staticmethod
    def tags_of(model: str, condition: str) -> list[dict[str, str]]:
        """Of deleted runs too: tidying the runs table does not undo what they did."""
        return [run.data.tags for run in search_runs(model, condition, ViewType.ALL)]

    @property
    def url(self) -> str:
        return f"{self._page}?{_VIEW}"

    @property
    def _page(self) -> str:
        return f"{ui_address()}/#/experiments/{self.experiment_id}/runs/{self.id}"

    @property
    def table_url(self) -> str:
        return _table_url(self.experiment_id)

    def locate(self, artifact: str) -> str:
        """A path where the artifact is on this machine, else its page in the UI."""
        path = self._local_path(artifact)
        return str(path) if path else self.artifact_url(artifact)

    def artifact_url(self, artifact: str) -> str:
        return f"{self._page}/artifacts/{artifact}?{_VIEW}"

    def download_url(self, artifact: str) -> str:
        return f"{ui_address()}/get-artifact?{urlencode({'path': artifact, 'run_id': self.id})}"

    def tag(self, tags: Mapping[str, object]) -> None:
        self._log(tags=[RunTag(k, _tag_text(v)) for k, v in tags.items()])

    def rename(self, name: str) -> None:
        self.client.update_run(self.id, name=name)

    def log_metrics(self, metrics: Mapping[str, float]) -> None:
        self.log_series([metrics])

    def log_series(self, steps: Sequence[Mapping[str, float]]) -> None:
        """Metrics by step, which the UI draws as lines. The client splits a large batch itself."""
        now = int(time.time() * 1000)
        points = [Metric(k, float(v), now, at) for at, s in enumerate(steps) for k, v in s.items()]
        self._log(metrics=points)

    def log_files(self, files: Mapping[str, str | bytes]) -> None:
        with TemporaryDirectory() as folder:
            for name, content in files.items():
                (path := Path(folder, name)).parent.mkdir(exist_ok=True)
                path.write_bytes(content.encode() if isinstance(content, str) else content)
            self.log_folder(folder)

    def log_folder(self, folder: str, name: str | None = None) -> None:
        with artifact_faults(self.artifact_uri):
            self.client.log_artifacts(self.id, folder, name)

    def read_file(self, name: str) -> bytes:
        """Raises FileNotFoundError only where the store has answered that there is none."""
        with artifact_faults(self.artifact_uri):
            content = (
                self._read_local(path) if (path := self._local_path(name)) else self._get(name)
            )
        if content is None:
            raise FileNotFoundError(name)
        return content

    def check_artifact_store(self) -> None:
        """Before the work whose results it is to keep."""
        with suppress(FileNotFoundError):  # first, since a write may make a misspelled bucket
            self.read_file(_PROBE)
        self.log_files({_PROBE: __version__})
        with artifact_faults(self.artifact_uri):
            self.read_file(_PROBE)

    def read(self) -> tuple[dict[str, float], dict[str, str]]:
        """The run's metrics and tags."""
        data = self.client.get_run(self.id).data
        return data.metrics, data.tags

    def lacks_report(self) -> bool:
        """Whether it was cut off before its report, and no later run has made up for that."""
        run = self.client.get_run(self.id)
        was_cut_off = run.info.status in ("KILLED", "FAILED") and "reported_by" not in run.data.tags
        return was_cut_off and run.info.lifecycle_stage == "active"

    def end(self, status: str = "FINISHED") -> None:
        self.client.set_terminated(self.id, status)

    def end_badly(self, ending: str, reason: str, status: str) -> None:
        """A run that has registered a version stays named by that version's state."""
        if "state" not in (run := self.client.get_run(self.id)).data.tags:
            self.rename(f"{run.info.run_name} {ending}")
        self.tag({"error": reason})
        self.end(status)

    def abandon(self, reason: str, ending: str = "killed") -> bool:
        """End a run whose own process no longer can. False if it has ended meanwhile."""
        if is_running := self.client.get_run(self.id).info.status == "RUNNING":
            self.end_badly(ending, reason, "KILLED")
        return is_running

    def _log(self, **batch: Any) -> None:
        """Whatever MLFLOW_ENABLE_ASYNC_LOGGING says: the next holder of a lock reads this."""
        self.client.log_batch(self.id, **batch, synchronous=True)

    def _exists(self) -> bool:
        try:
            return bool(self.client.get_run(self.id))
        except DeniedError:  # as authentication answers for a run that it cannot find
            return False
        except MlflowException as error:
            if not is_missing(error):
                raise
            return False

    def _local_path(self, artifact: str) -> Path | None:
        parsed = urlparse(self.artifact_uri)
        if parsed.scheme == "file":
            return Path(url2pathname(parsed.path), artifact)
        return None if parsed.scheme else Path(url2pathname(self.artifact_uri), artifact)

    @staticmethod
    def _read_local(path: Path) -> bytes | None:
        """MLflow lists a folder that it may not look into as empty."""
        try:
            return path.read_bytes()
        except FileNotFoundError:
            return None

    def _get(self, name: str) -> bytes | None:
        """A download that fails does not tell a missing file from an outage. A listing does."""
        folder, base = posixpath.split(uri := posixpath.join(self.artifact_uri, name))
        server = self.client.tracking_uri
        listed = artifacts.list_artifacts(folder, tracking_uri=server)
        if base not in (sizes := {posixpath.basename(f.path): f.file_size for f in listed}):
            return None
        with TemporaryDirectory() as scratch:
            file = artifacts.download_artifacts(uri, dst_path=scratch, tracking_uri=server)
            content = Path(file).read_bytes()
        if sizes[base] not in (None, len(content)):  # cut short, or a gateway's page in its place
            raise OSError(f"{len(content):,} bytes came for {name}, which has {sizes[base]:,}")
        return content


def search_runs(model: str, condition: str, view: int = ViewType.ACTIVE_ONLY) -> Iterator[Any]:
    """Every such run, the latest first. The model's experiments may have been renamed."""
    client, ids = connect(), set()
    # An experiment that an earlier fbetacut made is known by its name alone.
    for wanted in (f"tags.`{_MODEL_TAG}` = '{model}'", f"name LIKE '{model}%'"):
        found = pages(partial(client.search_experiments, view, PAGE_SIZE, wanted))
        ids |= {experiment.experiment_id for experiment in found}
    if ids:
        condition = f"tags.model = '{model}' AND {condition}"
        yield from pages(partial(client.search_runs, [*ids], condition, view, PAGE_SIZE))


def pages(search: Callable[..., Any]) -> Iterator[Any]:
    yield from (page := search())
    while page.token:
        yield from (page := search(page_token=page.token))


def has_experiment(name: str) -> bool:
    return connect().get_experiment_by_name(name) is not None


def table_url(model: str) -> str:
    return _table_url(_experiment_id(connect(), model, model))


def _table_url(experiment_id: str) -> str:
    query = f"{_VIEW}&viewStateShareKey=fbetacut"
    return f"{ui_address()}/#/experiments/{experiment_id}/runs?{query}"


def _tag_text(value: object) -> str:
    return redact(str(value))[:_MAX_TAG_LENGTH]


def _experiment_id(client: MlflowClient, name: str, model: str | None) -> str:
    tags = _EXPERIMENT_TAGS | ({_MODEL_TAG: model} if model else {})
    if (experiment := client.get_experiment_by_name(name)) is None:
        home = Home.find()
        # A plain folder, which both a direct client and a server on this home can write to.
        embedded = is_embedded(client.tracking_uri, home)
        location = (home.artifacts / name).as_uri() if embedded else None
        try:
            client.create_experiment(name, location, tags)
        except MlflowException as error:
            if not is_taken(error):
                raise
        experiment = once_visible(lambda: client.get_experiment_by_name(name))
    if experiment.lifecycle_stage != "active":
        raise InputError(
            f"The MLflow experiment {name!r} was deleted. Restore it with `mlflow experiments "
            f"restore -x {experiment.experiment_id}`, or choose another --model."
        )
    for key in tags.keys() - experiment.tags.keys():
        client.set_experiment_tag(experiment.experiment_id, key, tags[key])
    return experiment.experiment_id
