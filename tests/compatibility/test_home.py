"""A home of the release opens whole, and the work in it goes on."""

import sqlite3
from contextlib import closing

import mlflow
import pandas as pd
import pytest

from tests.commands import new_user, run_command
from tests.compatibility.upgraded import assert_holds


def test_status_shows_the_versions_the_history_and_the_pin(upgraded):
    assert_holds(upgraded.ask("status"), upgraded.stored("answers/status"))


def test_explain_replays_a_recorded_decision(upgraded):
    then = upgraded.stored("answers/explain")
    assert_holds(upgraded.ask("explain", then["id"]), then)


@pytest.mark.parametrize(("version", "day"), [(3, "2025-03-04"), (2, "2025-03-05")])
def test_mlflow_loads_a_stored_model(upgraded, version, day):
    run = upgraded.stored("answers/status")["versions"][version - 1]
    loaded = mlflow.pyfunc.load_model(
        str(upgraded.home / f"artifacts/churn/{run['run_id']}/artifacts/model")
    )
    answers = loaded.predict(pd.read_csv(upgraded.job / f"batch-{day}.csv", dtype=str))
    then = pd.read_csv(upgraded.job / f"scored-{day}.csv")
    assert answers["score"].tolist() == pytest.approx(then["score"].tolist(), abs=1e-9)
    assert answers["flag"].tolist() == (then["score"] > run["threshold"]).tolist()


def test_a_batch_scores_as_it_did_and_its_days_budget_stays_spent(upgraded, prefect_server):
    record, day = upgraded.home / "records/churn", ("--date", "2025-03-05")
    batches, then = {*record.iterdir()}, upgraded.stored("answers/score-2")
    del then["warnings"]
    assert_holds(upgraded.run("score", *day), then | {"recorded": 0})
    upgraded.assert_scored_as_then("scored-2025-03-05.csv")
    assert {*record.iterdir()} == batches

    more = upgraded.run("score", "batch-2025-03-04.csv", "--out", "more.csv", *day)
    assert (more["rows"], more["flagged"]) == (300, 0)
    assert upgraded.metrics_not_logged("score", "churn scoring") == set()


def test_the_audit_finds_what_it_found(upgraded, prefect_server):
    then = upgraded.stored("answers/audit")
    figures = ("alarm", "overall", "periods", "versions", "segments")
    assert_holds(upgraded.run("audit"), {key: then[key] for key in figures})
    assert upgraded.metrics_not_logged("audit", "churn audits") == set()


def test_a_rollback_follows_the_stored_history(upgraded):
    result = upgraded.ask("rollback", "--from-version", 2)
    assert (result["champion"], result["pinned"]) == (1, True)


def test_a_retraining_meets_the_stored_champion_on_the_rows_that_are_new_to_it(
    upgraded, prefect_server
):
    upgraded.ask("unpin")
    result = upgraded.run("train", "labeled-3.csv", "--date", "2025-03-31")
    assert (result["version"], result["promoted"]) == (4, True)
    assert result["metrics"]["gate_rows"] == 200
    assert upgraded.metrics_not_logged("train", "churn") == set()


@pytest.mark.servers
def test_a_run_joins_the_earlier_ones_in_prefect_and_the_pin_holds_it(upgraded):
    def completed():
        query = "SELECT id FROM flow_run WHERE state_type = 'COMPLETED'"
        with closing(sqlite3.connect(upgraded.home / "prefect/prefect.db")) as database:
            return {*database.execute(query)}

    earlier = completed()
    env = new_user(upgraded.folder) | {"FBETACUT_HOME": str(upgraded.home)}
    command = "rethreshold", "pool.csv", "--beta", 1, "--date", "2025-03-31", "--model", "churn"
    result = run_command(*command, "--json", folder=upgraded.job, env=env).json
    assert (result["version"], result["promoted"]) == (4, False)
    assert "pinned" in result["reason"]
    assert (len(earlier), len(completed() - earlier), earlier <= completed()) == (6, 1, True)
