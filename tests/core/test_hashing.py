"""Stored alerts, selections and versions hold these hashes, so they may never change."""

import numpy as np
import pandas as pd

from fbetacut.core.base.hashing import hash_text
from fbetacut.core.features.encoded import row_hashes

TEXTS = [0, 7195662220055126216, 6091585813733088364, 13011082866937121587]
ROWS = [1697351373799531888] * 3 + [11455901885598200427]


def test_texts_hash_as_released_in_any_company():
    texts = pd.Series(["", "12345678", "123456789", "é" * 20])
    assert hash_text(texts).tolist() == TEXTS
    assert hash_text(texts.repeat(20_000)).tolist() == np.repeat(np.uint64(TEXTS), 20_000).tolist()


def test_rows_hash_as_released_and_zeros_and_gaps_have_no_sign():
    rows = np.array([[0, np.nan], [-0.0, -np.nan], [-1e-300, np.nan], [0.1, 1e300]])
    assert row_hashes(rows).tolist() == ROWS
    assert row_hashes(np.tile(rows, (20_000, 1))).tolist() == ROWS * 20_000
