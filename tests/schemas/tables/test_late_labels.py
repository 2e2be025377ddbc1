import datetime as dt

import pandas as pd
import pytest

from fbetacut.core.audit.joining import join_labels
from fbetacut.core.base.hashing import hash_text
from fbetacut.core.features.dates import day_number
from fbetacut.core.features.labels import Classes
from fbetacut.errors import InputError
from fbetacut.partitions.inputs import read_input, read_label_feed
from fbetacut.schemas.settings.flows import TrainSettings
from fbetacut.schemas.settings.labels import AuditSettings
from fbetacut.schemas.tables.days import as_days
from fbetacut.schemas.tables.labeled import check_labeled
from fbetacut.schemas.tables.late_labels import Expected, check_late_labels
from tests.tables import customers, save

TODAY = dt.date(2026, 3, 1)


def checked(settings):
    expected = Expected("id", {"target": "left"}, Classes("yes", "no"))
    return check_late_labels(
        read_label_feed(*expected.id_and_target(settings), settings, TODAY),
        expected,
        settings,
        TODAY,
    )


def feed(folder, *files, **given):
    for number, text in enumerate(files):
        (folder / f"{number}.csv").write_text(text)
    settings = AuditSettings(labels=str(folder), **given)
    labels, findings = checked(settings)
    return labels.rows.set_index("id")["label"].to_dict(), " ".join(map(str, findings))


def test_a_later_file_corrects_and_a_blank_is_unknown(tmp_path):
    labels, said = feed(tmp_path, "ID,Left\n007,Yes\n8,no\n9,\n", "id,left\n007,0\n10,1\n")
    assert labels == {"007": 0, "8": 0, "10": 1}
    assert "Labeled anew later: 1 id" in said


def test_the_latest_dated_label_counts_but_none_from_the_future(tmp_path):
    text = "id,left,at\na,no,2026-02-09\na,yes,2026-02-01\na,yes,2026-03-02\nb,yes,2026-03-01\n"
    labels, said = feed(tmp_path, text, label_time="at")
    assert labels == {"a": 0, "b": 1}
    assert "1 label from the future" in said
    assert "line 4 ('a')" in said


def test_a_labels_day_is_that_of_the_jobs_zone(tmp_path):
    text = "id,left,at\na,no,2026-03-01T18:00:00-08:00\n"
    assert feed(tmp_path, text, label_time="at", timezone="America/Los_Angeles")[0] == {"a": 0}


@pytest.mark.parametrize(
    "evening",
    [
        "2026-02-21T02:00:00Z",
        "2026-02-21 02:00 GMT",
        "2026-02-21 02.00.00 UTC",
        "2026-02-20 6:00 PM PST",
        "2026-02-20 18:00:00 America/Los_Angeles",
    ],
)
def test_only_the_times_that_name_a_zone_are_moved_into_the_jobs(tmp_path, evening):
    (tmp_path / "0.csv").write_text(f"id,left,at\na,no,{evening}\n")
    (tmp_path / "1.csv").write_text("id,left,at\nb,no,2026-02-20\n")
    zone = "America/Los_Angeles"
    labels, _ = checked(AuditSettings(labels=str(tmp_path), label_time="at", timezone=zone))
    day = day_number(dt.date(2026, 2, 20))
    assert labels.rows.set_index("id")["day"].to_dict() == {"a": day + 0.75, "b": day}


def test_unix_times_are_moved_too_and_a_databases_last_day_is_read():
    settings = AuditSettings(labels="any.csv", timezone="Asia/Tokyo")
    morning = day_number(dt.date(2025, 2, 1)) + 5 / 24
    assert as_days(pd.Series([1738353600]), settings) == pytest.approx([morning], abs=1e-9)
    days = as_days(pd.Series(["2025-01-31T20:00:00.5Z", "9999-12-31T23:59:59Z"]), settings)
    assert days == pytest.approx([morning, day_number(dt.date.max) + 1], abs=1e-4)


def test_a_segment_that_only_later_files_have_may_be_spelled_two_ways(tmp_path):
    feed(
        tmp_path, "id,left\na,no\n", "id,left,region\nb,no,north\n", "id,left,Region\nc,no,south\n"
    )
    labels, _ = checked(AuditSettings(labels=str(tmp_path), segment="region"))
    decisions = pd.DataFrame({"key": hash_text(pd.Series(["b", "c"])), "day": 1})
    assert join_labels(decisions, labels, 5)["label_segment"].tolist() == ["north", "south"]


def test_a_list_of_positives_needs_no_label_column(tmp_path):
    labels, said = feed(tmp_path, "id\nc1\n  \nc2\n\nc1\n", positives_only=True, target="left")
    assert labels == {"c1": 1, "c2": 1}
    assert "repeated within one file, and counts once" in said


@pytest.mark.parametrize("label_time", [None, "at"])
@pytest.mark.parametrize("kind", ["csv", "parquet", "xlsx", "query"])
def test_an_empty_list_of_positives_makes_every_mature_row_negative(tmp_path, kind, label_time):
    given = {"labels": str(tmp_path / f"positives.{kind}")}
    if kind == "query":
        (database := tmp_path / "empty.db").touch()
        query = "sql:SELECT 1 AS id, 2 AS at WHERE 1 = 0"
        given = {"labels": query, "database": {"url": f"sqlite:///{database}"}}
    else:
        write = getattr(pd.DataFrame(columns=["id", "at"]), f"to_{kind}".replace("xlsx", "excel"))
        write(given["labels"], index=False)
    labels, findings = checked(AuditSettings(**given, positives_only=True, label_time=label_time))
    decisions = pd.DataFrame({"key": hash_text(pd.Series(["old", "young"])), "day": [1, 9]})
    assert join_labels(decisions, labels, 5)["label"].fillna(-1).tolist() == [0, -1]
    assert "No positive is listed" in str(findings[-1])


@pytest.mark.parametrize(
    ("text", "positives_only", "message"),
    [
        ("", True, "has no rows"),
        ("id,left\n", False, "has no rows"),
        ("Session expired\n", True, "no column 'id'"),
    ],
)
def test_any_other_empty_feed_is_refused(tmp_path, text, positives_only, message):
    with pytest.raises(InputError, match=message):
        feed(tmp_path, text, positives_only=positives_only)


def test_a_correction_needs_only_the_id_and_the_label_and_keeps_the_segment(tmp_path):
    files = "id,region,left\na,north,no\nb,south,no\n", "left,id\nyes,a\n", "id,left,by\nc,no,Jo\n"
    assert feed(tmp_path, *files)[0] == {"a": 1, "b": 0, "c": 0}
    labels, _ = checked(AuditSettings(labels=str(tmp_path), segment="region"))
    decisions = pd.DataFrame({"key": hash_text(pd.Series(["a", "b"])), "day": 1})
    assert join_labels(decisions, labels, 5)["label_segment"].tolist() == ["north", "south"]


@pytest.mark.parametrize("lacking", ["id", "left", "at"])
def test_a_correction_that_lacks_a_needed_column_is_refused(tmp_path, lacking):
    first = pd.DataFrame({"id": ["a"], "left": "no", "at": "2026-02-01"})
    files = (frame.to_csv(index=False) for frame in (first, first.drop(columns=lacking)))
    with pytest.raises(InputError, match=rf"1\.csv and .* differ in the columns '{lacking}'"):
        feed(tmp_path, *files, label_time="at")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,left\na,yes\nb,no\na,no\n", r"repeated within one file.*line 2 \('a'\), line 4"),
        ("id,left\na,yes\nb,maybe\n", "must hold 'yes' or 'no': line 3"),
        ("id,left\na,yes\n,no\n", "Every label needs its id"),
        ("id,amount\na,3\n", "--positives-only"),
        ("id,left\n" + "".join(f"c{n},yes\n" for n in range(40)), "--positives-only"),
    ],
    ids=range(5),
)
def test_a_bad_feed_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        feed(tmp_path, text)


def test_in_training_a_young_row_is_unlabeled_until_it_matures(tmp_path):
    days = pd.date_range(end=TODAY, periods=40).repeat(10)
    path = save(customers(400).assign(day=days, order=range(400)), tmp_path / "labeled.csv")
    settings = TrainSettings(labeled=path, target="churn", time="day", label_wait=7)
    tables = [read_input(path, settings, TODAY + dt.timedelta(days)) for days in (0, 1, 7, 8)]
    assert [len(check_labeled(t, settings).unlabeled) for t in tables] == [70, 60, 0, 0]
    assert len({table.fingerprint for table in tables}) == 3
    with pytest.raises(InputError, match="'order' holds no dates"):
        read_input(path, settings.model_copy(update={"time": "order"}), TODAY)
