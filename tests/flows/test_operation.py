"""A model's life after its first version."""

import html
import json
import os
import re
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from prefect.client.orchestration import get_client

from fbetacut import optimal_threshold
from fbetacut.core.gate import verdict
from fbetacut.decisions.scoring import ScoreWork
from fbetacut.errors import InputError
from fbetacut.flows.promote import promote
from fbetacut.flows.rethreshold import rethreshold
from fbetacut.flows.rollback import rollback
from fbetacut.flows.score import score
from fbetacut.flows.train import train
from fbetacut.registry import promotion
from fbetacut.registry.connection import connect
from fbetacut.registry.versions import Registry
from fbetacut.reports.summaries import summary_of
from fbetacut.runtime.deployments import deployments
from fbetacut.runtime.model_page import find_page
from fbetacut.schemas.settings.job import Job
from tests.faults.launching import Command, Fault
from tests.faults.pauses import Pause
from tests.tables import customers, save

pytestmark = pytest.mark.usefixtures("prefect_server", "blank_plots")


@pytest.fixture
def job(model, tmp_path):
    return {
        "labeled": save(customers(600), tmp_path / "labeled.csv"),
        "pool": save(customers(1500, 1, first_id=10_000), tmp_path / "pool.csv"),
        "target": "churn",
        "id": "id",
        "model": model,
    }


def model_page(model):
    return Path(find_page(Registry(model))).read_text()


def test_model_and_threshold_move_together_and_a_rollback_holds(job, model, tmp_path, webhook):
    def live():
        scored = score(file=job["pool"], out=str(tmp_path / "scored.csv"), model=model)
        return scored.version, scored.threshold

    first = train(**job)
    again = train(**job | {"labeled": save(customers(600), tmp_path / "moved.csv")})
    assert (again.verdict, again.version, again.threshold) == ("unchanged", 1, first.threshold)
    second = train(**job, beta=2)
    alerts = [f"{each.metrics['pool_flagged']:,.0f}" for each in (first, second)]
    change = "goes from 1 to 2, the threshold goes from .* goes from {} to {}".format(*alerts)
    assert re.search(change, second.reason)
    assert re.search(change, summary_of(second).text())
    assert (first.promoted, second.promoted, webhook.texts) == (True, True, [])

    refused = train(**job, drop=["usage"])
    assert (refused.version, refused.promoted) == (3, False)
    [text] = webhook.texts
    assert f"fbetacut promote 3 --model {model}" in text
    assert summary_of(refused).text() in html.unescape(text)
    assert refused.grounds in html.unescape(Path(refused.report).read_text())
    assert live() == (2, second.threshold)

    back = rollback(model=model, reason="Too many alerts")
    assert (back.champion, back.before.beta, back.after.beta) == (1, 2, 1)
    webhook.status = 404
    held = rethreshold(pool=job["pool"], beta=3, model=model)
    assert (held.promoted, live()) == (False, (1, first.threshold))
    assert "not delivered (HTTP 404)" in held.warnings[-1]
    assert "HTTP 404" in connect().get_run(held.run_id).data.tags["notification"]

    assert "Version 4 has passed the gate, and is held back." in model_page(model)

    assert not promote(version=3, model=model).pinned
    assert "Nothing needs a person now." in (page := model_page(model))
    assert "Version 3 has been live since" in page
    assert (
        f"{first.metrics['pool_flagged']:,.0f} of {first.metrics['pool_rows']:,.0f} rows were"
        in page
    )
    states = [version.state for version in promotion.status(Registry(model)).versions]
    assert states == ["retired", "rolled back", "champion", "held"]


def test_rethreshold_keeps_eta_and_guards_the_pool(job, model, tmp_path, webhook):
    trained = train(**job)
    same = rethreshold(pool=job["pool"], model=model)
    assert (same.version, same.promoted, same.fscore) == (2, True, None)
    assert same.threshold == pytest.approx(trained.threshold, abs=1e-12)
    assert rethreshold(pool=job["pool"], model=model).verdict == "unchanged"

    pool = customers(1500, 2)
    drifted = save(pool.assign(usage=pool["usage"] + 0.7), tmp_path / "drifted.csv")
    moved = rethreshold(pool=drifted, model=model)
    assert moved.promoted
    for reference in ("the training data", "the previous pool"):
        assert f"Against {reference}, column 'usage' has moved" in str(moved.warnings)
    scores = pd.read_csv(score(file=drifted, out=str(tmp_path / "s.csv"), model=model).out)["score"]
    assert moved.threshold == pytest.approx(optimal_threshold(scores), abs=1e-12)

    cents = save(pool.assign(amount=pool["amount"] * 100), tmp_path / "cents.csv")
    with pytest.raises(InputError, match="'amount' seems to be in another unit"):
        rethreshold(pool=cents, model=model)
    assert "'amount' seems to be in another unit" in webhook.texts[-1]
    assert re.search("The rethreshold run of .* failed.*another unit", model_page(model), re.DOTALL)
    with pytest.raises(InputError, match="'amount' seems to be in another unit"):
        train(**job | {"pool": cents})
    with pytest.raises(InputError, match="50 rows, too few to fix a threshold"):
        rethreshold(pool=save(pool[:50], tmp_path / "small.csv"), model=model)
    assert [version.number for version in Registry(model).versions()] == [1, 2, 3]


def test_noise_is_not_promoted_and_another_task_is_sent_to_another_name(job, model, tmp_path):
    table = customers(600)
    noise = table.assign(churn=np.random.default_rng(0).permutation(table["churn"]))
    result = train(**job | {"labeled": save(noise, tmp_path / "noise.csv")})
    assert (result.verdict, Registry(model).champion()) == ("no_skill", None)
    assert "flags nearly everyone" in result.reason
    assert [step.command.split()[1] for step in summary_of(result).steps] == ["select", "promote"]

    assert train(**job).promoted
    renamed = save(table.rename(columns={"churn": "left"}), tmp_path / "renamed.csv")
    narrower = save(table.drop(columns="visits"), tmp_path / "narrower.csv")
    for change in ({"labeled": renamed, "target": "left"}, {"labeled": narrower}):
        result = train(**job | change)
        assert (result.verdict, result.promoted) == ("incomparable", False)
        assert "--model" in result.reason.split("To overrule")[0]


def test_of_three_overdue_runs_at_once_the_newest_ends_up_live(model, tmp_path):
    days = ["2026-01-03", "2026-01-01", "2026-01-02"]
    for day in days:
        save(customers(1500)[: 300 * int(day[-1])], tmp_path / f"{day}.csv")
    command = "train", "{date}.csv", "--target", "churn", "--id", "id", "--model", model
    runs = [Command([*command, "--date", day], tmp_path, {**os.environ}, Fault()) for day in days]
    results = [run.finish().json for run in runs]
    assert sorted(result["version"] for result in results) == [1, 2, 3]
    registry = Registry(model)
    promoted = [c.version for c in promotion.status(registry).history if c.action == "promote"]
    dates = [registry.version(number).tags["date"] for number in promoted]
    assert dates == sorted(dates)
    assert dates[-1] == "2026-01-03"


def test_a_run_killed_between_registering_and_promoting(job, model, tmp_path, webhook):
    train(**job)
    (tmp_path / "job.yaml").write_text(json.dumps(job))
    command = "train", "--config", "job.yaml", "--beta", 2
    killed = Command(command, tmp_path, {**os.environ}, Fault(pause_in=Pause.HOLDING_THE_LOCK))
    killed.wait_for_pause()
    os.kill(killed.pid, signal.SIGKILL)
    killed.finish(-signal.SIGKILL)
    status = promotion.status(Registry(model))
    assert [version.state for version in status.versions] == ["champion", "interrupted"]

    assert score(file=job["pool"], out=str(tmp_path / "scored.csv"), model=model).version == 1
    assert connect().get_run(status.versions[1].run_id).info.status == "KILLED"
    assert "train crashed" in webhook.texts[0]
    assert train(**job, beta=2).promoted


def test_a_champion_that_has_only_just_gone_live_is_cut_on_the_pool_too(
    job, model, tmp_path, monkeypatch
):
    job["test"] = save(customers(600, 2, first_id=20_000), tmp_path / "test.csv")
    first, second = train(**job), train(**job, drop=["usage"])
    judge, met = verdict.judge, []

    def with_a_promotion_meanwhile(candidate, champion, gate):
        met.append(champion.threshold)
        promotion.promote(Registry(model), second.version)
        return judge(candidate, champion, gate)

    monkeypatch.setattr(verdict, "judge", with_a_promotion_meanwhile)
    train(**job, seed=1)
    assert met == pytest.approx([first.threshold, second.threshold], abs=1e-12)


def test_lost_figures_are_restored_by_the_next_run(job):
    file = Path(train(**job).report).with_name("figures.json")
    stored = file.read_text()
    file.unlink()
    assert train(**job).verdict == "unchanged"
    assert file.read_text() == stored


def test_a_rollback_during_a_batch_leaves_it_on_one_version(job, model, tmp_path, monkeypatch):
    train(**job)
    second = rethreshold(pool=job["pool"], beta=2, model=model)
    score_chunk = ScoreWork.run

    def with_a_rollback_first(self, chunk):
        if not chunk.start:
            promotion.rollback(Registry(model))
        return score_chunk(self, chunk)

    monkeypatch.setattr(ScoreWork, "run", with_a_rollback_first)
    customers(900).to_parquet(file := str(tmp_path / "rows.parquet"), row_group_size=100)
    result = score(file=file, out=str(tmp_path / "s.csv"), model=model, partition_rows=100)
    rows = pd.read_csv(result.out)
    assert (result.version, {*rows["version"]}, Registry(model).champion_number()) == (2, {2}, 1)
    assert rows["flag"].equals((rows["score"] > second.threshold).astype(int))


def test_a_schedule_that_leaves_the_job_file_leaves_prefect(job, model):
    def schedules(values):
        applied = deployments(Job(values))[0].apply()
        with get_client(sync_client=True) as client:
            return client.read_deployment(applied).schedules

    assert len(schedules(job | {"schedule": "0 3 1 1 *"})) == 1
    assert schedules(job) == []
