"""Runs docs/tutorial.md as it is written, but on free ports."""

import re
import shlex
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.commands import serving

pytestmark = pytest.mark.servers

PAGE = (Path(__file__).parents[2] / "docs/tutorial.md").read_text()


def test_the_tutorial(tmp_path, environment):
    said = []
    with ExitStack() as running:
        for language, code in re.findall(r"```(\w+)\n(.*?)```", PAGE, re.DOTALL):
            if language == "yaml":
                (tmp_path / "shop.yaml").write_text(code)
            elif code.startswith("fbetacut up"):
                arguments = shlex.split(code)[2:]
                up = running.enter_context(serving(*arguments, folder=tmp_path, env=environment))
            else:
                code = re.sub(r"http://127.0.0.1:4200", lambda _: up.prefect.address, code)  # noqa: B023
                runner = [sys.executable, "-c"] if language == "python" else ["bash", "-ec"]
                options = {"cwd": tmp_path, "env": environment, "text": True, "timeout": 600}
                done = subprocess.run([*runner, code], capture_output=True, **options)
                assert done.returncode == 0, done.stderr
                said.append(done.stdout)

        _, backtest, _, explained, calm, alarmed = said
        assert "No policy is clearly better than the job as configured" in backtest
        assert "gives the same score" in explained
        assert "No alarm" in calm
        assert "Alarm: the forecast failed in 2026-03-22" in alarmed
        [retraining] = re.findall(r"Retraining has started, as flow run ([\w-]+)", alarmed)
        assert up.prefect.ending(retraining)["type"] == "COMPLETED"
