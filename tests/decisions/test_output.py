import csv
import os

import pandas as pd
import pyarrow as pa
import pytest

from fbetacut.decisions.output import Destination
from fbetacut.errors import InputError
from fbetacut.schemas.settings.flows import ScoreSettings
from fbetacut.schemas.settings.job import JobPaths
from tests.reading import DAY, read, write

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", "\r=1", '=A1&"x,\ny"', "-A1"]
PLAIN = ["007", "-5", "+4915112345", "-1.5e3", "-", "a=b", "'s-Hertogenbosch", "<script>", "é"]


def destination(tmp_path, out="out.csv", **settings):
    file = str(tmp_path / "in*.csv")
    return Destination(ScoreSettings(file=file, out=f"{tmp_path}/{out}", **settings), DAY)


def test_only_formulas_are_escaped_and_our_reader_undoes_it(tmp_path):
    frame = pd.DataFrame({"=id": FORMULAS + PLAIN, "<script>": -0.5})
    destination(tmp_path).write([frame], [])
    with (tmp_path / "out.csv").open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=id", "<script>"]
    assert rows == [[cell, "-0.5"] for cell in [*(f"'{f}" for f in FORMULAS), *PLAIN]]
    assert read(tmp_path / "out.csv").frame["=id"].tolist() == FORMULAS + PLAIN


def test_the_run_says_which_values_were_escaped(tmp_path):
    frames = [pd.DataFrame({"id": ids}) for ids in (["-5", "+49 171 555"], ["@anna", None])]
    [found] = destination(tmp_path).write(frames, [])
    assert "before 2 values such as '+49 171 555'" in found.message
    assert ".parquet" in found.message
    assert destination(tmp_path, "out.parquet").write(frames, []) == []


def test_empty_frames_and_chunks_leave_no_trace_in_a_csv(tmp_path):
    scores = pd.arrays.ArrowExtensionArray(pa.chunked_array([[], [0.5], [], [0.25]], pa.float64()))
    frame = pd.DataFrame({"id": ["a", "b"], "score": scores})
    destination(tmp_path).write([frame[:0], frame, frame[:0]], [])
    assert (tmp_path / "out.csv").read_bytes() == b"id,score\na,0.5\nb,0.25\n"


def test_parquet_holds_text_as_it_is(tmp_path):
    frame = pd.DataFrame({"=id": FORMULAS})
    destination(tmp_path, "{date}/out.parquet").write([frame], [])
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "2025-03-04/out.parquet"), frame)


def test_an_earlier_runs_rejects_do_not_remain(tmp_path):
    write(tmp_path / "out.rejects.csv", "row\n7\n")
    empty = pd.DataFrame(columns=["row"])
    destination(tmp_path, max_rejected=0.1).write([pd.DataFrame({"score": [1]})], [empty])
    assert (tmp_path / "out.rejects.csv").read_text() == "row\n"


@pytest.mark.parametrize(
    ("out", "message"),
    [
        ("out.txt", "no known format"),
        ("folder.csv", "is a folder"),
        ("in1.csv", "also the input"),
        ("in1.csv/out.csv", "cannot be written"),
        ("out", "End it in / for a folder"),
        ("in1.csv/", "also the input"),
        ("../", "which fbetacut did not write"),
    ],
)
def test_a_bad_destination_is_refused_before_the_work(out, message, tmp_path):
    write(tmp_path / "in1.csv", "a\n1\n")
    (tmp_path / "folder.csv").mkdir()
    with pytest.raises(InputError, match=message):
        destination(tmp_path, out).check()


def test_a_folder_of_scores_holds_nothing_else_and_is_no_input(tmp_path):
    assert destination(tmp_path, "a.b/", max_rejected=0.1).rejects == f"{tmp_path}/a.b.rejects.csv"
    for name in ("rejects", "record_folder", "work_folder"):
        with pytest.raises(InputError, match=f"for the scores alone. Set {name} to"):
            destination(tmp_path, "out/", **{name: f"{tmp_path}/sub/../out/x.csv"}).check()
    with pytest.raises(InputError, match="would be read as part of it"):
        destination(tmp_path, "out/").check(JobPaths((("pool", f"{tmp_path}/*/*.parquet"),)))


def test_a_killed_writers_draft_is_removed_and_a_live_ones_is_not(tmp_path):
    killed, live = (write(tmp_path / f".out.csv.{n * 8}.part", "score\n") for n in "ab")
    os.utime(killed, (0, 0))
    destination(tmp_path).write([pd.DataFrame({"score": [1]})], [])
    assert sorted(tmp_path.iterdir()) == [live, tmp_path / "out.csv"]
