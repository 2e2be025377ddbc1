import json
from functools import partial

import psutil
import pytest

from benchmarks import reading_limits
from fbetacut.errors import InputError
from fbetacut.io.tables import sizes
from tests.reading import read, said, write


@pytest.mark.parametrize(("stated", "is_limited"), [("max", False), (2**63, False), (None, True)])
def test_a_containers_limit_counts_as_the_machines_memory(
    stated, is_limited, tmp_path, monkeypatch
):
    spare = 50 * 2**20
    (file := tmp_path / "memory.max").write_text(
        f"{stated or psutil.Process().memory_info().rss + spare}\n"
    )
    monkeypatch.setattr(sizes, "_CONTAINER_LIMITS", (tmp_path / "absent", file))
    assert (0 < sizes.free_memory() < 2 * spare) == is_limited


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (partial(reading_limits.open_quote, 1), "line 2 opens a quote that is not closed within"),
        (reading_limits.stray_quotes, "over 5,000 of the lines 2 to .* have a stray quote"),
        (reading_limits.sparse_json_lines, "19,001 different keys"),
        (reading_limits.sparse_json_array, "19,001 different keys"),
        (reading_limits.workbook_of_one_text, "unpacks to over"),
        (reading_limits.workbook_with_a_far_cell, "column 16,384 has a cell"),
    ],
    ids=["open quote", "stray quotes", "lines", "array", "shared text", "far cell"],
)
def test_a_small_file_that_would_make_a_huge_table_is_refused(make, message, tmp_path):
    make(path := tmp_path / "table")
    with pytest.raises(InputError, match=message):
        read(path)


def test_sparse_json_of_moderate_size_is_read_and_the_limit_can_be_set(tmp_path, monkeypatch):
    path = write(tmp_path / "t.jsonl", "\n".join(json.dumps({f"k{n}": n}) for n in range(300)))
    assert read(path).frame.at[299, "k299"] == 299
    monkeypatch.setattr(sizes, "ALWAYS_READ_CELLS", 1000)
    with pytest.raises(InputError, match=r"different keys.*read\.max_unpacked_mb"):
        read(path)
    assert read(path, max_unpacked_mb=1).frame.shape == (300, 300)


def test_json_cannot_multiply_a_name_or_nest_without_end(tmp_path):
    lines = [json.dumps({"k" * 5000: {"a": 1, "b": 2}}), '{"a":' * 5000 + "1" + "}" * 5000]
    table = read(write(tmp_path / "t.jsonl", "\n".join(lines)))
    assert table.frame.to_numpy().tolist() == [['{"a": 1, "b": 2}']]
    assert "line 2 is no JSON object" in said(table)
