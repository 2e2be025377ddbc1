"""Types the second tutorial, and the guides that go on from it, on free ports."""

import re
import shlex

import pytest

from tests.commands import serving
from tests.manual import Terminal, blocks, commands, shows

pytestmark = pytest.mark.servers


def test_the_daily_job(tmp_path, environment):
    data, job, (_, start), *steps = blocks("tutorial/daily-job.md")
    reader = Terminal(tmp_path, environment, forks=False)
    reader.type(*data)
    reader.type(*job)
    [(line, shown)] = commands(start)
    with serving(*shlex.split(line)[2:], folder=tmp_path, env=environment) as up:
        assert shows(shown, up.log.read_text()), up.log.read_text()
        guides = Terminal(tmp_path, environment | {"PREFECT_API_URL": f"{up.prefect.address}/api"})
        guides.follow("guides/backtest.md")

        reader.words["http://127.0.0.1:4200"] = up.prefect.address
        training, scoring, *later = steps
        reader.type(*training)
        reader.type(*scoring)  # finds the servers through the home, as the later ones would
        *_, alarmed = [guides.type(*step) for step in later]
        assert "Alarm: shop did worse than forecast in 2026-03-22" in alarmed
        [retraining] = re.findall(r"Retraining has started, as flow run ([\w-]+)", alarmed)
        assert up.prefect.ending(retraining)["type"] == "COMPLETED"
        assert "2026-W12" in guides.follow("guides/audit.md")
