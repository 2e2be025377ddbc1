import datetime as dt
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fbetacut.core.threshold.budget import shortlist
from fbetacut.decisions.budget import claim_alerts
from fbetacut.errors import ServiceError
from fbetacut.registry.runs import Run
from fbetacut.registry.versions import Registry

KEYS = np.array([10, 20, 30], np.uint64)
ROWS = pd.DataFrame({"score": [0.9, 0.8, 0.7], "flag": 1, "key": KEYS, "subject": KEYS})
ROWS["gain"] = ROWS["score"] - 0.5


def test_an_unreadable_list_of_alerts_stops_a_run_and_a_lost_one_still_counts(model):
    Registry(model).create()
    first, second = (Run.start(model, "score", {}, {"model": model}) for _ in range(2))

    def claim(run, budget):
        return claim_alerts(
            run, model, dt.date(2026, 1, 1), partial(shortlist, [ROWS]), budget
        ).tolist()

    assert claim(first, 2) == claim(second, 2) == [0, 1]
    (file := Path(first.locate("alerts-1.bin"))).unlink()
    file.mkdir()
    with pytest.raises(ServiceError, match=r"artifact store at .* cannot be used"):
        claim(second, 2)
    file.rmdir()
    assert claim(second, 3) == [0]
