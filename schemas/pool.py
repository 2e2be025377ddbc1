"""Check the unlabeled rows, and gather them into the pool that θ̂ is solved on."""

import numpy as np
import pandas as pd
import pandera.pandas as pa

from fbetacut.core import values
from fbetacut.core.arrays import Floats, check_weights
from fbetacut.core.contract import FeatureContract
from fbetacut.core.findings import Finding
from fbetacut.core.sample import Features, Pool
from fbetacut.core.table import Table
from fbetacut.schemas import checks
from fbetacut.schemas.features import check_features, weight_column


def check_pool(table: Table, contract: FeatureContract, weight: str | None) -> list[Finding]:
    findings = check_features(table, contract)
    if weight is not None:
        findings += checks.run(pa.DataFrameSchema({weight: weight_column(required=False)}), table)
    return findings


def make_pool(frames: list[pd.DataFrame], contract: FeatureContract, weight: str | None) -> Pool:
    """A row without a weight counts once."""
    frames = [frame for frame in frames if len(frame)]
    if not frames:
        return Pool(Features(pd.DataFrame(columns=contract.names), contract), np.empty(0))
    frame = pd.concat(frames, join="inner", ignore_index=True)
    weights = np.concatenate([_weights(part, weight) for part in frames])
    return Pool(Features(frame, contract), check_weights(weights, len(frame)))


def _weights(frame: pd.DataFrame, weight: str | None) -> Floats:
    if weight not in frame:
        return np.ones(len(frame))
    return np.nan_to_num(values.as_numbers(frame[weight]), nan=1.0)
