import datetime as dt

import pandas as pd
import pytest

from fbetacut.core.audit.joining import as_recorded, join_labels
from fbetacut.core.base.hashing import hash_text
from fbetacut.core.features.labels import Classes
from fbetacut.core.probability.calibration import Sigmoid
from fbetacut.decisions.explanation import explain
from fbetacut.decisions.record import Record
from fbetacut.errors import InputError
from fbetacut.partitions.inputs import read_label_feed
from fbetacut.schemas.settings.flows import ExplainSettings
from fbetacut.schemas.settings.labels import AuditSettings
from fbetacut.schemas.tables.late_labels import Expected, check_late_labels, check_match
from fbetacut.schemas.tables.record import Batch

TODAY = dt.date(2026, 3, 1)


def text(ids):
    return pd.Series(ids, dtype="str")


def audited(path, recorded, **given):
    """Each recorded id's label, and the findings."""
    settings, keys = AuditSettings(labels=str(path), **given), hash_text(text(recorded))
    expected = Expected("id", {"target": "left"}, Classes("1", "0"), keys)
    table = read_label_feed(*expected.id_and_target(settings), settings, TODAY)
    labels, _ = check_late_labels(table, expected, settings, TODAY)
    joined = join_labels(pd.DataFrame({"key": keys, "day": 1}), labels, 5)
    return joined["label"].tolist(), check_match(joined, labels, recorded[:2], None, settings)


@pytest.mark.parametrize(
    ("given", "recorded"),
    [
        *(
            (given, "10400")
            for given in ("10400.0", "10400,0", "10400.00", "1.04E+04", "1.04E4", "1,04e+4")
        ),
        *(("10400", recorded) for recorded in ("10400.0", "10400,00", "1.04E+04")),
        ("100000", "1e+05"),
        ("0.0", "0"),
        ("1.23456789012E+11", "123456789012"),
        ("1234567890123456.0", "1234567890123456"),
    ],
)
def test_a_whole_number_matches_in_another_spelling(given, recorded):
    keys = hash_text(text([recorded, "a"]))
    assert as_recorded(text(["a", given, "b"]), keys).tolist() == ["a", recorded, "b"]


@pytest.mark.parametrize(
    ("given", "recorded"),
    [
        (["1.10"], ["1.1"]),
        (["007", "7"], ["7", "007"]),
        (["007"], ["7"]),
        (["7", "7.0"], ["7.0", "7"]),
        (["7,0"], ["7.0", "7"]),
        (["10.000", "10,000"], ["10"]),
        (["12E3"], ["12000"]),
        (["1.23457E+11"], ["123457000000"]),
        (["1.23457e+08"], ["123457000"]),
        (["1.04E+04", "1.04E+04"], ["10400", "10401"]),
        (["9007199254740992.0"], ["9007199254740992"]),
    ],
)
def test_ids_that_may_differ_are_not_merged(given, recorded):
    assert as_recorded(text(given), hash_text(text(recorded))).tolist() == given


@pytest.mark.parametrize("save", ["to_csv", "to_parquet", "to_excel"])
@pytest.mark.parametrize("ending", ["", ".0"])
def test_a_feed_of_floats_labels_the_right_decisions(save, ending, tmp_path):
    path, recorded = tmp_path / "feed.xlsx", [f"{n}{ending}" for n in (10400, 10401, 10402)]
    getattr(pd.DataFrame({"id": [10402.0, 10400.0, 10401.0], "left": [1, 0, 0]}), save)(path)
    assert audited(path, recorded) == ([0, 0, 1], [])
    getattr(pd.DataFrame({"id": [10401.0]}), save)(path, index=False)
    assert audited(path, recorded, positives_only=True) == ([0, 1, 0], [])


@pytest.mark.parametrize(
    ("first", "rounded"),
    [
        (4 * 10**15, lambda ids: ids // 10 * 10),
        (10**17, lambda ids: ids.astype("float64")),
        (10**8, lambda ids: ids.astype("float32")),
    ],
    ids=["spreadsheet", "float64", "float32"],
)
def test_rounded_ids_are_refused_though_the_record_has_such_ids(first, rounded, tmp_path):
    ids, path = pd.Series(range(first, first + 400)), tmp_path / "feed.parquet"
    recorded, feed = ids.astype("str").tolist(), pd.DataFrame({"id": ids[::37], "left": 0})
    feed.to_parquet(path, index=False)
    assert audited(path, recorded)[1] == []
    feed.assign(id=rounded(feed["id"])).to_parquet(path, index=False)
    [finding] = audited(path, recorded)[1]
    assert (finding.severity, "have been rounded" in finding.message) == ("error", True)


def test_explain_finds_an_id_in_another_spelling(tmp_path):
    settings = ExplainSettings(record_folder=str(tmp_path))
    decision = {"time": dt.datetime(2026, 3, 1, tzinfo=dt.UTC), "version": 1, "threshold": 0.5}
    rows = pd.DataFrame({"id": ["10400", "7.0"], "score": [0.9, 0.1], "flag": [1, 0], **decision})
    batch = Batch(
        **dict.fromkeys(["source", "run_id", "id_column", "version_run_id"], "x"),
        **dict.fromkeys(["beta", "rows", "flagged"], 1),
        **decision,
        name="2026-03-01-v1",
        date=TODAY,
        calibrator=Sigmoid(1, 0, [[1, 0], [0, 1]]),
        has_inputs=False,
        parts=["0.parquet"],
    )
    Record.of(settings).add(batch, [rows.to_parquet()])
    found = [explain(wanted, settings) for wanted in ("10400.0", "7")]
    assert [(f.id, f.decisions[0].score) for f in found] == [("10400", 0.9), ("7.0", 0.1)]
    for wanted in ("007", "10401.0"):
        with pytest.raises(InputError, match="is in none"):
            explain(wanted, settings)
