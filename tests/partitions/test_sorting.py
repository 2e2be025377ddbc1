import numpy as np
import pandas as pd
import pytest

from fbetacut.partitions import sorting
from fbetacut.partitions.workspace import Workspace
from fbetacut.schemas.settings.sources import Storage


@pytest.mark.parametrize("rows", [0, 50, 300, 1500])
def test_any_number_of_stretches_is_sorted_with_few_rows_in_memory(rows, tmp_path, monkeypatch):
    held, sort = [], sorting._sorted
    monkeypatch.setattr(sorting, "_STRETCH_BYTES", 2000)
    monkeypatch.setattr(sorting, "_WAYS", 4)
    monkeypatch.setattr(sorting, "_sorted", lambda *a: held.append(len(done := sort(*a))) or done)
    random = np.random.default_rng(0)
    keys = (2**64 - 1 - random.permutation(rows).astype(object)).astype(np.uint64)
    table = pd.DataFrame({"tied": random.integers(3, size=rows) / 2, "key": keys})
    table["text"] = table["key"].astype("str").where(table["tied"] > 0)
    frames = [table[start : start + 25] for start in range(0, rows + 1, 25)]
    found = sorting.sort_frames(frames, ["tied", "key"], Workspace(str(tmp_path), Storage()))
    expected = table.sort_values(["tied", "key"], ignore_index=True)
    pd.testing.assert_frame_equal(pd.concat(found, ignore_index=True), expected)
    assert max(held) <= 160
