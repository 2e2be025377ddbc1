"""The model's page, on a real registry. What the flows note is tested with the flows."""

import datetime as dt
import html
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from fbetacut.core.settings import Learning
from fbetacut.registry import promotion
from fbetacut.registry.page_store import PageStore
from fbetacut.registry.versions import Registry, Version
from fbetacut.reports.page_needs import Facts, needs
from fbetacut.reports.page_notes import KEPT, SHOWN_DAYS, outdated
from fbetacut.runtime.model_page import find_page, note_failure, note_result
from tests.core.audit.test_audit import judged
from tests.registry.test_promotion import submit
from tests.reports.results import audited, ran, scored
from tests.reports.test_uncertainty import result_of

NEEDS = "What needs a person now"


@pytest.fixture
def registry(model, monkeypatch):
    """Its versions have no model to load."""
    monkeypatch.setattr(Version, "load", lambda version: None)
    return Registry(model)


def shown(registry):
    page = Path(find_page(registry)).read_text()
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())


def note(registry, flow, result):
    assert note_result(registry.model, flow, result, pytest.fail)
    return shown(registry)


def test_each_need_is_shown_until_it_is_met(registry):
    submit(registry, passed=False)
    assert "No version is live" in note(registry, "unpin", promotion.unpin(registry))
    submit(registry), submit(registry)
    assert NEEDS not in note(registry, "score", scored())

    error = "No file at s3://key:hunter2@bucket/<b>.csv?token=hunter2"
    note_failure(registry.model, "score", error, pytest.fail)
    assert "UTC failed. No file at s3://***@bucket/<b>.csv?token=***" in shown(registry)
    assert NEEDS in note(registry, "score", scored(trial=True, flagged=999))
    page = note(registry, "score", scored())
    assert (NEEDS in page, "57 of 400 rows were flagged" in page) == (False, True)

    assert f"{NEEDS} ⚠ Alarm" in note(registry, "audit", audited(judged(shift=-2))[0])
    unlabeled = audited(judged())[0]
    unlabeled.overall["labeled"] = 0
    assert f"{NEEDS} ⚠ Alarm" in note(registry, "audit", unlabeled)
    page = note(registry, "rollback", promotion.rollback(registry, "Too many alerts"))
    since = promotion.status(registry).history[-1].time
    assert f"Version 2 has been live since {since:%Y-%m-%d %H:%M} UTC" in page
    assert f"{NEEDS} Version 2 is pinned" in page
    assert NEEDS not in note(registry, "unpin", promotion.unpin(registry))

    for _ in range(11):  # the champion is no longer among the versions that are read
        submit(registry, passed=False)
    page = note(registry, "score", scored())
    assert f"Version 2 has been live since {since:%Y-%m-%d %H:%M} UTC" in page
    assert "The latest 10 trainings were all refused" in page


def test_a_repeated_training_leaves_the_refusal_and_a_mended_alarm_stays_mended(registry):
    submit(registry)
    figures = result_of(Learning()).figures
    refused = {"state": "refused", "refused": True, "grounds": "It leaks."}
    for verdict in ("leak", "unchanged"):
        result = ran(figures).model_copy(update=refused | {"verdict": verdict})
        assert re.search(f"{NEEDS} .*It leaks", note(registry, "train", result))

    note(registry, "audit", audited(judged(shift=-2))[0])
    submit(registry), note(registry, "train", ran(figures).model_copy(update={"version": 2}))
    without_it = promotion.status(registry).model_copy(update={"versions": []})
    assert not needs(Facts(without_it, PageStore.find(registry).notes()))


def test_runs_at_once_leave_one_page_with_all_their_alerts(registry):
    submit(registry)
    registry.client.update_registered_model(registry.model, "Ours.")
    batches = [scored(table_key=str(table), flagged=10**table) for table in (0, 1, 2, 3, 3)]
    with ThreadPoolExecutor(len(batches)) as threads:
        urls = {
            *threads.map(lambda b: note_result(registry.model, "score", b, pytest.fail), batches)
        }
    assert "1,111 of 1,600 rows were flagged" in shown(registry)
    links = [f"[The model's page](#{url.split('#')[1]})\n\nOurs." for url in urls]
    assert registry.read().description in links


def test_no_alert_is_lost_where_the_run_that_began_the_page_first_is_stored_last(registry):
    submit(registry)
    note(registry, "score", scored(table_key="early", flagged=1))
    run = PageStore.find(registry).run
    registry.client.create_run(run.experiment_id, start_time=1)
    assert "11 of 800 rows" in note(registry, "score", scored(table_key="late", flagged=10))
    assert PageStore.find(registry).run.id in registry.read().description
    assert run.id not in registry.read().description

    (store := PageStore.find(registry)).forget(store.notes())
    assert PageStore.find(registry).notes() == {}


def test_a_page_that_cannot_be_written_is_a_warning(registry):
    submit(registry), note(registry, "score", scored())
    page, warnings = Path(find_page(registry)), []
    page.unlink(), page.mkdir()
    assert note_result(registry.model, "score", scored(), warnings.append) is None
    assert warnings[0].startswith("The model's page was not renewed.")


def test_a_mistyped_model_gets_no_page(model):
    assert note_failure(model, "score", "No champion.", pytest.fail) is None
    assert PageStore.find(Registry(model)) is None


@pytest.mark.parametrize("a_day", [1, 40])
def test_the_notes_do_not_grow_without_bound(a_day):
    days = [dt.date(2026, 1, 1) + dt.timedelta(day) for day in range(100)]
    notes = {f"batch.{day}.{table}" for day in days for table in range(a_day)}
    notes |= {f"period.day.{day}" for day in days} | {"period.week.2025-W01", "last.score"}
    kept = notes - {*outdated(dict.fromkeys(notes, ""))}
    whole = days[-min(SHOWN_DAYS, KEPT["batch"] // a_day) :]
    expected = {f"batch.{day}.{table}" for day in whole for table in range(a_day)}
    expected |= {f"period.day.{day}" for day in days[-KEPT["period"] :]}
    assert kept == expected | {"period.week.2025-W01", "last.score"}
