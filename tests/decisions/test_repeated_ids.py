import numpy as np
import pandas as pd
import pytest

from fbetacut.core.base.hashing import hash_text
from fbetacut.decisions import repeated_ids
from fbetacut.decisions.repeated_ids import count_repeats, sampled
from fbetacut.partitions.workspace import Workspace
from fbetacut.schemas.settings.sources import Storage

IDS = pd.Series([*map(str, np.random.default_rng(0).integers(3000, size=2000)), None, "", None])


def count(folder, chunks):
    space, files = Workspace(str(folder), Storage()), [*map(str, range(chunks))]
    for file, hashes in zip(files, np.array_split(hash_text(IDS), chunks), strict=True):
        space.write(file, sampled(hashes, len(IDS)))
    return count_repeats(files, space, map)


@pytest.mark.parametrize("chunks", [1, 3, 4, 11])
def test_every_repeat_and_blank_counts_however_the_batch_is_cut(tmp_path, chunks):
    assert count(tmp_path, chunks) == IDS[:-3].duplicated().sum() + 3


def test_of_a_huge_batch_a_share_of_the_ids_is_looked_at(tmp_path, monkeypatch):
    whole = count(tmp_path, 9)
    monkeypatch.setattr(repeated_ids, "_MOST_IDS", 1500)
    assert count(tmp_path, 9) == count(tmp_path, 1) == pytest.approx(whole / 2, rel=0.2)
