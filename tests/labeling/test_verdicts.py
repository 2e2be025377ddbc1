"""Verdicts as they come back, joined to their rows."""

import datetime as dt
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fbetacut.core.base.hashing import hash_text
from fbetacut.core.features.encoded import Features
from fbetacut.core.features.inference import infer_contract
from fbetacut.core.features.settings import ColumnReading
from fbetacut.errors import InputError
from fbetacut.labeling.feed import reviewed_ids
from fbetacut.labeling.selections import Selections
from fbetacut.labeling.unmatched import unmatched_verdicts
from fbetacut.labeling.verdicts import join_verdicts
from fbetacut.partitions.by_id import rows_among
from fbetacut.partitions.inputs import layout_of, read_labeled, read_pool
from fbetacut.runtime.dry_run import dry_run
from fbetacut.schemas.settings.flows import TrainSettings
from fbetacut.schemas.tables.selection import Chosen, Naming, Selection
from fbetacut.schemas.tables.stacking import stack_rows
from tests.tables import customers, save

TODAY = dt.date(2026, 3, 1)
EXPORTS = Path(__file__).with_name("label_studio")
POOL = customers(600).assign(id=[f"{row:03}" for row in range(600)])


@pytest.fixture
def job(tmp_path):
    (tmp_path / "verdicts").mkdir()
    save(POOL.drop(columns="churn"), tmp_path / "pool.csv")
    paths = {name: str(tmp_path / name) for name in ("verdicts", "record_folder")}
    given = paths | {"pool": str(tmp_path / "pool.csv"), "id": "id", "target": "churn"}
    return lambda **changes: TrainSettings(**given | changes)


@pytest.fixture
def give(job):
    return lambda rows, name="1.csv": save(rows, Path(job().verdicts, name))


def joined(settings):
    labeled = read_labeled(settings, TODAY)

    def find(*wanted):
        return rows_among(read_pool(settings, TODAY, layout_of(labeled, settings)), *wanted)

    return join_verdicts(labeled, settings, TODAY, find).table


def labels_of(table):
    return table.frame.set_index("id")["churn"].dropna().to_dict()


def select(settings, rows, day=np.nan):
    facts = {"round": 1, "request": "ab", "purpose": "learn", "date": TODAY, "version": None}
    selection = Selection(**facts, run_id="", source="", out="", naming=Naming("id", "churn"))
    rows = rows.drop(columns="churn").reset_index(drop=True)
    draws = rows[["id"]].assign(chance=0.1, score=np.nan, day=day)
    Selections.of(settings).add(Chosen(selection, rows, draws))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_sheet_saved_as_text_is_read_in_its_turn_and_prose_is_named(job, give, encoding):
    rows, folder = POOL[["id", "churn"]], Path(job().verdicts)
    give(rows[:40])
    rows[39:60].assign(churn=1).to_csv(folder / "2.txt", sep="\t", index=False, encoding=encoding)
    give(rows[59:60].assign(churn=0), "3.csv")
    for name in ("README.txt", "to do.txt"):
        (folder / name).write_text("Give each id a label, please.")
    labels = labels_of(table := joined(job()))
    assert (len(labels), labels["039"], labels["058"], labels["059"]) == (60, "1", "1", "0")
    assert "Not read: 'to do.txt'. " in str([*map(str, table.notes)])


def test_verdicts_on_ids_that_nothing_holds_are_named(job, give):
    give(pd.DataFrame({"id": ["001", "17.0", "x1", "x2"], "churn": 1}))
    select(settings := job(), POOL[:5])
    chosen, record = Selections.of(settings).read(), Selections.of(settings).record
    verdicts, _ = reviewed_ids(settings, Naming("id", "churn"), chosen, TODAY)

    def unmatched(*ids):
        held = [hash_text(pd.Series(ids))]
        return unmatched_verdicts(verdicts, chosen, lambda _: held, record, "t.csv")

    [found] = unmatched("17", "x1")
    assert found.message.startswith("1 of 4 verdicts are on ids that no selection")
    assert "such as 'x2'." in found.message
    assert unmatched("17", "x1", "x2") == []


def test_two_columns_are_enough_and_their_rows_leave_the_pool(job, give):
    give(POOL[:560][["id", "churn"]].set_axis(["id", "label"], axis=1))
    result = dry_run(job(), TODAY)
    assert (result.rows, result.positives) == (560, POOL["churn"][:560].sum())
    assert "The pool has 40 rows" in str(result.warnings)


def test_the_order_and_the_spelling_of_a_sheet_have_no_say(job, give):
    select(job(), rows := POOL[:80])
    give(rows)
    clean = joined(job())
    resaved = rows.sample(frac=1, random_state=0).assign(id=rows["id"].astype(int), usage="1.Feb")
    resaved.assign(note="ok").to_csv(give(rows), sep=";", index=False, encoding="utf-16")
    give(POOL[80:90].assign(churn=None), "2.csv")
    assert joined(job()).fingerprint == clean.fingerprint
    assert clean.frame["usage"].tolist() == rows["usage"].tolist()


@pytest.mark.parametrize(
    ("offered", "saved", "meant"),
    [
        (["007", "010"], ["7.0", "10,0"], ["007", "010"]),
        (["1.10", "2.00"], ["1,1", "2"], ["1.10", "2.00"]),
        (["007", "008"], ["7", "007"], ["7", "007"]),
    ],
)
def test_lost_zeros_are_put_back_unless_the_file_kept_them(job, give, offered, saved, meant):
    save(POOL[:1].drop(columns="churn").assign(id="7"), Path(job().pool))
    select(job(), POOL[:2].assign(id=offered))
    give(pd.DataFrame({"id": saved, "churn": [0, 1]}))
    assert labels_of(joined(job())) == dict(zip(meant, "01", strict=True))


def test_waiting_rows_and_a_column_that_came_later_are_named(job, give):
    select(job(), POOL[:50].drop(columns="plan"))
    give(POOL[20:80])
    table = joined(job())
    assert "Still without a verdict: 20 rows of round 1." in str(table.notes)
    assert "plan" not in table.frame
    assert "Left out: column 'plan'" in str(table.notes)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["ok", "fraud"], r"old\.csv: .*not plain which to flag"),
        (["ok", "ok"], r"old\.csv has the label 'ok', but verdicts has '0', '1'"),
        (["0", "1", "0", "1", "x"], r"old\.csv: .*line 6 \('x'\)"),
    ],
)
def test_unclear_classes_are_blamed_on_the_labeled_table(job, give, tmp_path, words, message):
    give(POOL[100:])
    labeled = save(POOL[: len(words)].assign(churn=words), tmp_path / "old.csv")
    with pytest.raises(InputError, match=message):
        joined(job(labeled=labeled))


def test_only_the_first_model_may_come_before_any_file_of_verdicts(job, tmp_path):
    settings = job(labeled=save(POOL[:100], tmp_path / "labeled.csv"))
    assert "verdicts: There is no file of verdicts" in str(dry_run(settings, TODAY).warnings)
    select(settings, POOL[100:110])
    with pytest.raises(InputError, match="holds no files"):
        joined(settings)


def test_a_selected_row_keeps_the_features_that_it_was_judged_by(job, give):
    select(job(), POOL[:2].assign(plan="then"))
    give(POOL[:30][["id", "churn"]])
    assert (joined(job()).frame["plan"] == "then").tolist() == [True] * 2 + [False] * 28


def test_later_files_correct_earlier_ones_and_the_labeled_table(job, give, tmp_path):
    words = POOL[:40].assign(churn=["no", "yes"] * 19 + [None] * 2)
    settings = job(labeled=save(words, tmp_path / "labeled.parquet"))
    give(pd.DataFrame({"id": ["000", "039", "100", "101", "nobody"], "churn": [1, 0, 1, 1, 0]}))
    give(pd.DataFrame({"id": ["100", "101"], "churn": ["No", None]}), "2.csv")
    table = joined(settings)
    expected = labels_of(read_labeled(settings, TODAY))
    assert labels_of(table) == expected | {"000": "yes", "039": "no", "100": "no", "101": "yes"}
    said = str([str(note) for note in table.notes])
    assert "1 of 5 verdicts are on ids that no selection" in said
    assert "'nobody'" in said
    assert "correct 1 label of the labeled table" in said


@pytest.mark.parametrize(
    ("ids", "labels", "message"),
    [
        (["001", "002", "003"], [0, 1, "maybe"], r"must hold two classes.*line 4 \('maybe'\)"),
        (["001", "002", "001"], [0, 1, 1], "repeated within one file, with other labels"),
        (["1.23457E+17"] * 2, [0, 1], "rounded long ids until they are alike: line 2"),
        (["001", None, "003"], [0, 1, 1], "Every label needs its id"),
        (["a", "b"], [0, 1], "2 of 2 verdicts are on ids that no selection.*Check --model"),
        (["001", "002"], [None, None], "holds no labels"),
    ],
)
def test_a_bad_feed_is_refused_by_its_place(job, give, ids, labels, message):
    give(pd.DataFrame({"id": ids, "churn": labels}))
    with pytest.raises(InputError, match=message):
        joined(job())


def test_a_file_without_the_label_column_is_not_taken_for_blank(job, give):
    give(POOL[:40])
    give(POOL[40:80].rename(columns={"churn": "result"}), "2.csv")
    with pytest.raises(InputError, match=r"2\.csv and the files before it differ.*'churn'"):
        joined(job())


def test_young_verdicts_wait(job, give):
    select(job(), POOL[:10], day=(TODAY - dt.date(1970, 1, 1)).days - 3)
    give(POOL[:50])
    table = joined(job(label_wait=7))
    assert sorted(labels_of(table)) == POOL["id"][10:50].tolist()
    assert "left out for now: 10 verdicts" in str(table.notes)
    assert len(joined(job(label_wait=3)).frame) == 50


@pytest.mark.parametrize("export", ["export.csv", "export.json"])
def test_label_studios_exports_come_back_unchanged(job, give, export):
    sheet = pd.read_csv(EXPORTS / "sheet.csv", dtype=str)
    select(job(), POOL.set_index("id").loc[sheet["id"]].reset_index())
    shutil.copy(EXPORTS / export, job().verdicts)
    give(pd.DataFrame({"id": ["100"], "churn": ["no"]}))
    assert labels_of(joined(job())) == {"007": "no", "012": "yes", "001": "no", "100": "no"}


def test_the_export_that_has_lost_the_ids_is_refused(job):
    shutil.copy(EXPORTS / "export-min.json", job().verdicts)
    with pytest.raises(InputError, match="its own task numbers in the column 'id'"):
        joined(job())


def test_a_damaged_selection_is_named(job, give):
    select(job(), POOL[:5])
    give(POOL[:50])
    next(Path(Selections.of(job()).folder).iterdir()).write_bytes(b"PAR1")
    with pytest.raises(InputError, match=r"0001-ab\.parquet is missing or damaged"):
        joined(job())


def test_recorded_numbers_and_written_ones_read_alike():
    days = pd.date_range("2025-01-13", periods=40)
    plain = pd.DataFrame({"amount": np.arange(40) + 1.234, "share": np.arange(40) / 4, "day": days})
    plain = plain.assign(tiny=plain["share"] * 1e-7, paid=np.arange(40) % 2 * 1.0)
    written = pd.DataFrame(
        {
            "amount": plain["amount"].map("{:.2f}".format).str.replace(".", ","),
            "share": plain["share"].map("{}%".format).str.replace(".", ","),
            "day": days.strftime("%d/%m/%Y"),
            "tiny": plain["tiny"].map("{:.9f}".format).str.replace(".", ","),
            "paid": plain["paid"].map({0: "no", 1: "yes"}),
        }
    )
    stacked = stack_rows([written], [plain], ColumnReading())
    matrix = Features(stacked, contract := infer_contract(stacked)[0]).matrix
    assert [column.kind for column in contract.columns[2:]] == ["datetime", "number", "boolean"]
    assert matrix[40:, 0] == pytest.approx(plain["amount"])
    assert matrix[40:, 1:] == pytest.approx(matrix[:40, 1:])
