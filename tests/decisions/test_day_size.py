import datetime as dt

import pytest

from fbetacut.decisions.day_size import recorded_day_size
from fbetacut.decisions.record import Record
from fbetacut.schemas.settings.sources import Storage
from tests.decisions.test_record import NOON, batch


@pytest.mark.parametrize(
    ("days", "size"),
    [([], None), ([2100], None), ([70], 70), ([2100, 70], 70), ([2000, 2100, 2200], 2100)],
)
def test_a_months_pool_that_was_scored_once_is_not_taken_for_a_day(tmp_path, days, size):
    record = Record(str(tmp_path), Storage())
    for day, rows in enumerate(days):
        record.add(batch(day).model_copy(update={"rows": rows}), [b""])
    assert recorded_day_size(record, NOON.date() + dt.timedelta(5), pool_rows=2100) == size
