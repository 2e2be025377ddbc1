"""Ranks under ties and in pieces, and where a list may be written."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest

from fbetacut.core.threshold.budget import first_alerts
from fbetacut.decisions.batch import ScoredBatch
from fbetacut.decisions.listing import listed
from fbetacut.decisions.output import Destination
from fbetacut.errors import InputError
from fbetacut.partitions import sorting
from fbetacut.partitions.workspace import Workspace, pack_rows
from fbetacut.schemas.settings.flows import ScoreSettings
from fbetacut.schemas.settings.listing import ListSettings
from fbetacut.schemas.settings.sources import Storage
from fbetacut.schemas.tables.tally import Pieces, Tally

_RANDOM = np.random.default_rng(0)
ROWS = pd.DataFrame({"id": range(1, 201), "score": _RANDOM.choice([0.2, 0.6, 0.9], 200)}).assign(
    flag=lambda rows: (rows["score"] > 0.5) * 1,
    gain=lambda rows: (rows["score"] - 0.5) * _RANDOM.choice([1, 10], 200),
    key=_RANDOM.integers(2**64, size=200, dtype=np.uint64),
    reviewed=False,
)


def lists(rows, folder, size, budget=None, **wishes):
    space, tally = Workspace(str(folder), Storage()), Tally()
    for start in range(0, len(rows), size):
        piece = rows[start : start + size]
        for kind, frame in (("keys", piece), ("scores", piece[["id", "score", "flag"]])):
            space.write(file := f"{kind}{start}", pack_rows(frame))
            tally += Tally(pieces={kind: Pieces.of(file, frame)})
    kept = budget and first_alerts([rows.assign(subject=rows["key"])], budget)
    return pd.concat(listed(ScoredBatch(tally, space, size, kept).rows, ListSettings(**wishes)))


def test_ties_get_the_same_ranks_in_any_order_and_the_budget_takes_the_first(tmp_path, monkeypatch):
    whole = lists(ROWS, tmp_path, 200, 50, rank=True)
    assert whole["id"].tolist() == ROWS["id"].tolist()
    assert (whole["flag"] == (whole["rank"] <= 50)).all()
    best = ROWS.sort_values(["gain", "key"], ascending=False)["id"].tolist()
    assert whole.sort_values("rank")["id"].tolist() == best

    monkeypatch.setattr(sorting, "_STRETCH_BYTES", 500)
    monkeypatch.setattr(sorting, "_WAYS", 3)
    mixed = ROWS.sample(frac=1, random_state=0)
    assert lists(mixed, tmp_path, 33, 50, rank=True).sort_values("rank")["id"].tolist() == best
    assert lists(mixed, tmp_path, 33, 50, rank=True, flagged_only=True)["id"].tolist() == best[:50]
    flagged = lists(mixed, tmp_path, 33, 50, flagged_only=True)["id"].tolist()
    assert flagged == [each for each in mixed["id"] if each in best[:50]]


def test_reviewed_rows_come_last_and_a_list_may_be_empty(tmp_path):
    rows = ROWS.assign(flag=0, reviewed=ROWS["score"] > 0.8)
    assert lists(rows, tmp_path, 70, rank=True).sort_values("rank")["score"].iloc[-1] == 0.9
    empty = lists(rows, tmp_path, 70, rank=True, flagged_only=True)
    assert (len(empty), [*empty]) == (0, ["id", "rank", "score", "flag"])


def destination(out, reasons=0, **given):
    settings = ScoreSettings(file="in.csv", out=str(out), record={"enabled": False}, **given)
    return Destination(settings, dt.date(2026, 1, 1), reasons=reasons)


@pytest.mark.parametrize(
    ("out", "name"), [("a.csv", "Score"), ("a.csv", "rank"), ("a.csv", "why"), ("sql:a", "source")]
)
def test_a_copy_may_not_take_the_name_of_an_output_column(out, name):
    with pytest.raises(InputError, match=f"--copy names '{name}', but the output has"):
        destination(out, 1, rank=True, copy_columns=["city", name]).check()


LIST = pd.DataFrame({"id": ["a"], "-x": "007", "rank": 1, "score": 0.5, "flag": 1, "version": 1})
LIST = LIST.assign(row=1, reason_1="age", why="age 7, typically 40")


@pytest.mark.parametrize("name", ["list.csv", "list.parquet"])
def test_yesterdays_list_is_replaced_unless_it_has_a_column_of_somebody_elses(name, tmp_path):
    (place := destination(tmp_path / name, 1, rank=True, copy_columns=["-x"])).write([LIST], [])
    place.check(id_column="id")
    for changed in (LIST.assign(done="x"), LIST.rename(columns={"-x": "done"})):
        place.write([changed], [])
        with pytest.raises(InputError, match="--overwrite"):
            place.check(id_column="id")


def test_a_database_table_takes_the_list_with_or_without_a_column_for_the_words(shop):
    wishes = {"database": {"url": shop.url}, "rank": True, "copy_columns": ["-x"]}
    place = destination("sql:list", 1, **wishes)
    for last in ("age 7, typically 40", "age"):
        place.check(id_column="id")
        place.try_out([LIST], [])
        place.write([LIST[:0], LIST], [])
        [row] = shop.run("SELECT * FROM list")
        assert (row[:3], row[-4]) == (("a", "007", 1), last)
        destination("sql:list", **wishes).check(id_column="id")
        shop.run("ALTER TABLE list DROP COLUMN IF EXISTS why")
    with pytest.raises(InputError, match="lacks the columns 'city'"):
        destination("sql:list", **wishes | {"copy_columns": ["city"]}).check(id_column="id")
