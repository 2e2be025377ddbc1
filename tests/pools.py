"""A model and a pool of many partitions, which the tests of streaming and of Dask share."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest

from tests.tables import customers, save

ROWS, GROUP_ROWS = 48_000, 2000


@dataclass(frozen=True)
class Pooled:
    """`scores` are those of the model in memory, on the whole pool at once."""

    training: dict
    model: str
    threshold: float
    rows: pd.DataFrame
    file: str
    scores: pd.DataFrame

    def assert_scored(self, out):
        found = pd.read_parquet(out).drop(columns="version")
        pd.testing.assert_frame_equal(found, self.scores, check_exact=True)


@pytest.fixture(scope="session")
def pooled(tmp_path_factory, prefect_server):
    from fbetacut.flows.train import train
    from fbetacut.registry.versions import Registry

    folder = tmp_path_factory.mktemp("pooled")
    rows = customers(ROWS, seed=1, first_id=1000).drop(columns="churn")
    rows.to_parquet(file := str(folder / "pool.parquet"), row_group_size=GROUP_ROWS)
    training = {"labeled": save(customers(300), folder / "l.csv"), "target": "churn", "id": "id"}
    result = train(**training, pool=file, model="pooled")
    scores = rows[["id"]].join(Registry("pooled").resolve().load().rule.decide(rows))
    return Pooled(training, "pooled", result.threshold, rows, file, scores)


def finished_parts(work_folder):
    return len(list(Path(work_folder).glob("*/*/*.npz")))
