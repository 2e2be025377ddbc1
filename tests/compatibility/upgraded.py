"""A user of the release, who has just installed today's code."""

import json
import os
import shutil

import pandas as pd
import pytest
from mlflow import MlflowClient
from typer.testing import CliRunner

from fbetacut.cli.main import app
from tests.commands import run_command
from tests.compatibility.make_release import MADE_IN
from tests.compatibility.surface import pinned

# The archive's job has no cause to log these. The tests of their features ask for them.
ON_REQUEST = {"score_cut", "learner_measured", "lowest_segment_forecast", "segment_cost"}
SELDOM_LOGGED = {
    *("class_rate", "doubling_gain", "effective_rows", "next_labels_gain"),
    *("top_precision", "expected_top_precision"),
}


class Upgraded:
    def __init__(self, release, folder):
        self.release, self.folder = release, folder
        self.home = shutil.copytree(release / "home", folder / "home")
        self.job = shutil.copytree(release / "job", folder / "job")

    @property
    def env(self):
        return os.environ | {"FBETACUT_HOME": str(self.home)}

    def run(self, *arguments):
        arguments = *arguments, "--config", "job.yaml", "--json"
        return run_command(*arguments, folder=self.job, env=self.env, forked=True).json

    def ask(self, *arguments):
        """As `run`, in this process, for a command that runs no flow."""
        words = [*map(str, arguments), "--config", str(self.job / "job.yaml"), "--json"]
        done = CliRunner().invoke(app, words, env=self.env, catch_exceptions=False)
        assert done.exit_code == 0, done.stderr
        return json.loads(done.stdout)

    def stored(self, name):
        """One of the archive's JSON files, as if it had been made in this folder."""
        text = (self.release / f"{name}.json").read_text()
        return json.loads(text.replace(str(MADE_IN), str(self.folder)))

    def metrics_not_logged(self, flow, experiment):
        """The flow's pinned metrics that the experiment's latest run lacks."""
        client = MlflowClient(f"sqlite:///{self.home}/mlflow.db")
        latest, *_ = client.search_runs([client.get_experiment_by_name(experiment).experiment_id])
        names = pinned(f"metric {flow} ")
        assert names
        return names - SELDOM_LOGGED - ON_REQUEST - latest.data.metrics.keys()

    def assert_scored_as_then(self, file):
        now, then = (pd.read_csv(job / file) for job in (self.job, self.release / "job"))
        assert [*now] == [*then, "why"]
        pd.testing.assert_frame_equal(now[[*then]], then, rtol=0, atol=1e-9)


def assert_holds(now, then, place=""):
    """All that was there has its old value. Keys may have been added."""
    if isinstance(then, dict):
        assert then.keys() <= now.keys(), place
        for key in then:
            assert_holds(now[key], then[key], f"{place}.{key}")
    elif isinstance(then, list):
        assert len(now) == len(then), place
        for position, pair in enumerate(zip(now, then, strict=True)):
            assert_holds(*pair, f"{place}[{position}]")
    else:
        assert now == (pytest.approx(then, abs=1e-9) if isinstance(then, float) else then), place
