"""MLflow runs."""

import json
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self
from urllib.parse import urlparse
from urllib.request import url2pathname

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, RunTag, ViewType
from mlflow.exceptions import MlflowException

from fbetacut.errors import InputError
from fbetacut.stores.connection import connect, is_taken, ui_address
from fbetacut.stores.faults import in_words
from fbetacut.stores.home import Home
from fbetacut.stores.redaction import redact

_MAX_TAG_LENGTH = 5000
PAGE_SIZE = 1000
_COLUMNS = [f"metrics.`{name}`" for name in ("threshold", "expected_fscore", "fscore")]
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
        info = client.create_run(_experiment_id(client, experiment), None, first_tags, name).info
        params = [Param(key, _tag_text(value)) for key, value in settings.items()]
        client.log_batch(info.run_id, params=params)
        return cls(client, info.run_id, info.experiment_id, info.artifact_uri)

    @classmethod
    def open(cls, run_id: str) -> Self:
        info = (client := connect()).get_run(run_id).info
        return cls(client, run_id, info.experiment_id, info.artifact_uri)

    @classmethod
    def search(cls, model: str, condition: str) -> list[Self]:
        runs = _search(client := connect(), model, condition)
        return [cls(client, r.info.run_id, r.info.experiment_id, r.info.artifact_uri) for r in runs]

    @staticmethod
    def tags_of(model: str, condition: str) -> list[dict[str, str]]:
        """Of deleted runs too: tidying the runs table does not undo what they did."""
        return [run.data.tags for run in _search(connect(), model, condition, ViewType.ALL)]

    @property
    def url(self) -> str:
        return f"{ui_address()}/#/experiments/{self.experiment_id}/runs/{self.id}"

    @property
    def table_url(self) -> str:
        return _table_url(self.experiment_id)

    def locate(self, artifact: str) -> str:
        """A path where the artifact is on this machine, else its page in the UI."""
        parsed = urlparse(self.artifact_uri)
        if parsed.scheme in ("", "file"):
            return str(Path(url2pathname(parsed.path)) / artifact)
        return f"{self.url}/artifacts/{artifact}"

    def tag(self, tags: Mapping[str, object]) -> None:
        self.client.log_batch(self.id, tags=[RunTag(k, _tag_text(v)) for k, v in tags.items()])

    def rename(self, name: str) -> None:
        self.client.update_run(self.id, name=name)

    def log_metrics(self, metrics: Mapping[str, float]) -> None:
        now = int(time.time() * 1000)
        self.client.log_batch(self.id, [Metric(k, float(v), now, 0) for k, v in metrics.items()])

    def log_series(self, steps: Sequence[Mapping[str, float]]) -> None:
        """Metrics by step, which the UI draws as lines. The client splits a large batch itself."""
        now = int(time.time() * 1000)
        points = [Metric(k, float(v), now, at) for at, s in enumerate(steps) for k, v in s.items()]
        self.client.log_batch(self.id, points)

    def log_files(self, files: Mapping[str, str | bytes]) -> None:
        with TemporaryDirectory() as folder:
            for name, content in files.items():
                (path := Path(folder, name)).parent.mkdir(exist_ok=True)
                path.write_bytes(content.encode() if isinstance(content, str) else content)
            self.client.log_artifacts(self.id, folder)

    def read_file(self, name: str) -> bytes:
        try:
            with TemporaryDirectory() as folder:
                return Path(self.client.download_artifacts(self.id, name, folder)).read_bytes()
        except (MlflowException, OSError) as error:  # a full disk must not pass for a missing file
            raise in_words(error) from None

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

    def abandon(self, reason: str) -> bool:
        """End a run whose own process no longer can. False if it has ended meanwhile."""
        info = self.client.get_run(self.id).info
        if is_running := info.status == "RUNNING":
            self.rename(f"{info.run_name} killed")
            self.tag({"error": reason})
            self.end("KILLED")
        return is_running


def _search(
    client: MlflowClient, model: str, condition: str, view: int = ViewType.ACTIVE_ONLY
) -> Iterator[Any]:
    """Every such run, in the experiments that are named after the model."""
    experiments = [client.get_experiment_by_name(name) for name in (model, f"{model}-study")]
    experiments += client.search_experiments(filter_string=f"name LIKE '{model} %'")
    ids, token = [found.experiment_id for found in experiments if found], None
    while ids:
        page = client.search_runs(
            ids, f"tags.model = '{model}' AND {condition}", view, PAGE_SIZE, page_token=token
        )
        yield from page
        if not (token := page.token):
            return


def table_url(experiment: str) -> str:
    return _table_url(_experiment_id(connect(), experiment))


def _table_url(experiment_id: str) -> str:
    """Without the query, the UI opens its view for language models."""
    query = "workflowType=machine_learning&viewStateShareKey=fbetacut"
    return f"{ui_address()}/#/experiments/{experiment_id}/runs?{query}"


def _tag_text(value: object) -> str:
    return redact(str(value))[:_MAX_TAG_LENGTH]


def _experiment_id(client: MlflowClient, name: str) -> str:
    if (experiment := client.get_experiment_by_name(name)) is None:
        home = Home.find()
        # A plain folder, which both a direct client and a server on this home can write to.
        embedded = client.tracking_uri == home.mlflow_database
        location = (home.artifacts / name).as_uri() if embedded else None
        try:
            return client.create_experiment(name, location, _EXPERIMENT_TAGS)
        except MlflowException as error:
            if not is_taken(error):
                raise
            return _experiment_id(client, name)
    if experiment.lifecycle_stage != "active":
        raise InputError(
            f"The MLflow experiment {name!r} was deleted. Restore it with `mlflow experiments "
            f"restore -x {experiment.experiment_id}`, or choose another --model."
        )
    for key in _EXPERIMENT_TAGS.keys() - experiment.tags.keys():
        client.set_experiment_tag(experiment.experiment_id, key, _EXPERIMENT_TAGS[key])
    return experiment.experiment_id
