import re

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from fbetacut.cli.main import app
from fbetacut.errors import InputError
from fbetacut.io.job_file import read_job
from fbetacut.schemas.settings.flow_table import deployed_flows
from fbetacut.schemas.settings.flows import TrainSettings
from tests.tables import customers, save


@pytest.fixture
def init(tmp_path):
    def run(frame, *flags):
        job = tmp_path / "jobs" / "job.yaml"
        arguments = ["init", save(frame, tmp_path / "l: #1.csv"), "--out", str(job), *flags]
        CliRunner().invoke(app, arguments, catch_exceptions=False)
        return job

    return run


def test_it_finds_the_roles_and_users_text_stays_text(init, tmp_path):
    frame = customers(300).rename(columns={"plan": "a\nbeta: 9"})
    frame["outcome: #1"] = frame.pop("churn").map({1: "*left", 0: "null x"})
    settings = read_job(init(frame)).settings(TrainSettings)
    assert (settings.target, settings.positive, settings.id) == ("outcome: #1", "*left", "id")
    assert (settings.model, settings.beta) == ("outcome-1", 1)
    assert (tmp_path / "l: #1.csv").samefile(settings.labeled)


DAYS = pd.Series(pd.date_range("2026-01-01", periods=30).repeat(10))
SHUFFLED = DAYS.sample(frac=1, random_state=0).to_numpy()


@pytest.mark.parametrize(
    ("columns", "line"),
    [
        ({"born": SHUFFLED, "seen": DAYS}, "time: seen"),
        ({"born": SHUFFLED, "order_date": SHUFFLED[::-1]}, "time: order_date"),
        ({"week": np.arange(300) // 10}, "time: week"),
        ({"timestamp": 1_700_000_000 + 977 * np.arange(300)}, "time: timestamp"),
        ({"born": SHUFFLED}, "# time: born"),
        ({"day": np.arange(300) % 31}, "# time: COLUMN"),
    ],
)
def test_it_sets_the_time_column_only_where_that_is_plain(init, columns, line):
    assert line in init(customers(300).assign(**columns)).read_text().splitlines()


def test_every_suggestion_is_valid_once_uncommented(init):
    job = init(customers(300))
    job.write_text(re.sub(r"(?m)^# (?=[a-z_]+:|  )", "", job.read_text()))
    read = read_job(job)
    assert [
        flow for flow in deployed_flows() if read.form(flow) and read.schedule(flow)
    ] == deployed_flows()[:5]


def test_it_asks_where_the_target_is_not_plain_and_overwrites_nothing(init):
    frame = customers(300).rename(columns={"churn": "gone"}).iloc[:, ::-1]
    with pytest.raises(InputError, match=r"--target.*'gone', 'paperless'"):
        init(frame)
    init(frame, "--target", "gone")
    with pytest.raises(InputError, match="exists already"):
        init(frame, "--target", "gone")
