"""A user of the release, who has just installed today's code."""

import json
import os
import shutil

import pandas as pd
import pytest

from tests.commands import run_command
from tests.compatibility.make_release import MADE_IN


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

    def stored(self, name):
        """One of the archive's JSON files, as if it had been made in this folder."""
        text = (self.release / f"{name}.json").read_text()
        return json.loads(text.replace(str(MADE_IN), str(self.folder)))

    def assert_scored_as_then(self, file):
        now, then = (pd.read_csv(job / file) for job in (self.job, self.release / "job"))
        pd.testing.assert_frame_equal(now, then, rtol=0, atol=1e-9)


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
