"""The decision record, where runs overlap or were cut off."""

import datetime as dt
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from fbetacut.core.probability.calibration import IDENTITY
from fbetacut.decisions.explanation import explain
from fbetacut.decisions.record import Record
from fbetacut.errors import InputError
from fbetacut.partitions.workspace import Workspace, open_workspace
from fbetacut.schemas.settings.flows import ExplainSettings, Recording
from fbetacut.schemas.settings.sources import Storage
from fbetacut.schemas.tables.record import Batch, Recorder

NOON = dt.datetime(2026, 1, 1, 12, tzinfo=dt.UTC)
LATER = dt.date(2030, 1, 1)


def batch(day=0, parts=("a.parquet",)):
    time = NOON + dt.timedelta(day)
    texts = dict.fromkeys(["source", "run_id", "id_column", "version_run_id"], "")
    numbers = dict.fromkeys(["version", "threshold", "beta", "has_inputs", "rows", "flagged"], 1)
    named = {"name": f"{time.date()}-v1-abc-1", "date": time.date(), "time": time}
    return Batch(**texts, **numbers, **named, calibrator=IDENTITY, parts=parts)


def test_runs_may_forget_and_read_at_once(tmp_path):
    record = Record(str(tmp_path), Storage())
    for day in range(100):
        record.add(batch(day), [b""])
    (tmp_path / "2020 notes").mkdir()
    (kept := tmp_path / "2020 notes/mine.txt").touch()
    with ThreadPoolExecutor(3) as pool:
        for work in [
            pool.submit(record.batches),
            *(pool.submit(record.forget, LATER) for _ in "ab"),
        ]:
            work.result()
    assert [*tmp_path.rglob("*.*")] == [kept]


def test_in_an_object_store_the_slower_twin_takes_its_parts_back(bucket, s3):
    record = Record(bucket, Storage())

    def overtaken():
        assert record.add(batch(parts=["quick.parquet"]), [b""])
        yield b""

    assert not record.add(batch(parts=["slow.parquet"]), overtaken())
    names = [file.rpartition("/")[2] for file in s3.client.find(bucket)]
    assert sorted(names) == ["_batch.json", "quick.parquet"]


def test_in_an_object_store_the_parts_of_a_failed_run_are_forgotten_too(bucket, s3, tmp_path):
    record, lost = Record(bucket, Storage()), Workspace(str(tmp_path), Storage()).file("lost")
    with pytest.raises(InputError, match="lost"):
        record.add(batch(parts=["a.parquet", "b.parquet"]), [b"", lost])
    assert (record.batches(), record.forget(LATER)) == ([], 1)
    assert s3.client.glob(f"{bucket}/*/*") == []


def test_of_an_id_that_is_scored_daily_the_latest_days_are_read_or_the_one_asked_for(tmp_path):
    where = {"record_folder": str(tmp_path)}
    record = Record.of(ExplainSettings(**where))
    for day in range(30):
        own = batch(day).model_copy(update={"has_inputs": False})
        row = {"id": ["a"], "time": own.time, "version": 1, "score": 0.9, "threshold": 0.5}
        record.add(own, [pd.DataFrame(row | {"flag": 1}).to_parquet() if day else b"unreadable"])

    def days(**given):
        found = explain("a", ExplainSettings(**where, **given))
        return [each.time.day for each in found.decisions], found.has_earlier

    assert days() == ([26, 27, 28, 29, 30], True)
    assert days(last=12) == ([*range(19, 31)], True)
    assert days(day="2026-01-07") == ([7], False)
    with pytest.raises(InputError, match="runs from 2026-01-01 to 2026-01-30"):
        days(day="2026-02-07")


def test_entries_of_another_day_are_not_resumed():
    noon, evening, tomorrow = (
        repr(Recorder(Recording(), NOON + dt.timedelta(hours=hours))) for hours in (0, 6, 24)
    )
    assert noon == evening != tomorrow


def test_two_machines_on_one_remote_work_folder_keep_their_own_parts(bucket, tmp_path, monkeypatch):
    with open_workspace(bucket, Storage(), "score", "Monday") as slow:
        slow.write("part", b"mine")
        monkeypatch.setenv("FBETACUT_HOME", str(tmp_path))
        with open_workspace(bucket, Storage(), "score", "Tuesday") as quick:
            quick.write("part", b"theirs")
        assert slow.read("part") == b"mine"


def test_a_day_that_is_scored_again_on_a_later_morning_comes_last(tmp_path):
    record, morning = Record(str(tmp_path), Storage()), NOON.replace(hour=9)
    again = {"name": f"{batch().name}0", "time": morning, "written": morning + dt.timedelta(1)}
    for each in (both := [batch(), batch().model_copy(update=again)]):
        record.add(each, [b""])
    assert record.batches() == both
