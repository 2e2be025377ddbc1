"""Sheets as they are written, and what keeps them from being replaced."""

import datetime as dt
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from fbetacut.errors import InputError
from fbetacut.labeling.sheet import Sheet
from fbetacut.schemas.settings.labels import SelectSettings
from fbetacut.schemas.tables.selection import Chosen, Naming, Selection

TODAY = dt.date(2026, 3, 1)
ROWS = pd.DataFrame({"id": ["007", "008"], "size": [1.5, None], "remark": ["late", None]})


def write(out, rows=ROWS, number=1, earlier=(), **settings):
    facts = {"round": number, "request": "ab", "purpose": "learn", "date": TODAY, "version": None}
    selection = Selection(**facts, run_id="", source="", out=out, naming=Naming("id", "churn"))
    chosen = Chosen(selection, rows, rows[["id"]].astype("str"))
    sheet = Sheet(SelectSettings(table="pool.csv", out=out, **settings), TODAY)
    return chosen, [str(each) for each in sheet.write(chosen, [*earlier, chosen])]


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_replacing_another_rounds_blank_sheet_is_said(tmp_path, suffix):
    first, _ = write(out := f"{tmp_path}/sheet.{suffix}")
    assert write(out)[1] == []
    said = write(out, ROWS.assign(id=["a", "b"]), 2, [first])[1]
    assert "replaces the blank sheet of round 1" in said[0]


def test_a_remark_in_a_blank_cell_is_work(tmp_path):
    write(str(out := tmp_path / "sheet.csv"))
    out.write_text(out.read_text().replace("008,,,", "008,,ask Kim,"))
    with pytest.raises(InputError, match="somebody may have begun"):
        write(str(out))


def test_dated_verdicts_get_their_column(tmp_path):
    write(out := f"{tmp_path}/sheet.csv", label_time="judged")
    write(out, label_time="judged")
    assert [*pd.read_csv(out)] == [*ROWS, "churn", "judged"]


def test_a_database_takes_unsigned_numbers_and_any_column_name(tmp_path):
    rows = pd.DataFrame({"id": np.uint64([2**63 + 1]), "age": np.uint8([7]), "run_date": "May"})
    (tmp_path / "shop.db").touch()
    write("sql:to_label", rows, database={"url": f"sqlite:///{tmp_path}/shop.db"})
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        stored = database.execute("select id, age, run_date from to_label").fetchall()
    assert stored == [(str(2**63 + 1), 7, "May")]
