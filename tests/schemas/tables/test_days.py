import numpy as np
import pytest

from fbetacut.schemas.tables.days import Days

MONTH = np.repeat(np.arange(30.0), 70)


@pytest.mark.parametrize(
    ("days", "size"),
    [
        (MONTH, 70),
        (np.append(MONTH, [30.0] * 3), 70),
        (np.append(np.arange(10.0), [30.0] * 70), 70),
        (np.linspace(0.5, 1.49, 70), 70),
        (np.append(MONTH, [np.nan] * 2100), 140),
        (np.array([1, np.nan, np.nan]), None),
    ],
    ids=["a month", "a day begun", "late rows", "24 hours", "half undated", "mostly undated"],
)
def test_a_days_size(days, size):
    found = sum(map(Days.of, np.array_split(days, 4)), Days())
    assert found.usual_size(len(days)) == size
