"""Check the unlabeled rows, and gather them into the pool that θ̂ is solved on."""

import numpy as np
import pandas as pd
import pandera.pandas as pa

from fbetacut.core import values
from fbetacut.core.arrays import Floats, check_weights
from fbetacut.core.contract import FeatureContract
from fbetacut.core.findings import Finding
from fbetacut.core.sample import Features, Pool
from fbetacut.core.spelling import match_names
from fbetacut.core.table import Table
from fbetacut.schemas import checks
from fbetacut.schemas.features import check_features, weight_column


def check_pool(table: Table, contract: FeatureContract, weight: str | None) -> list[Finding]:
    findings = check_features(table, contract)
    if weight is not None:
        column = weight_column(required=False, decimal_comma=contract.usual("number"))
        findings += checks.run(pa.DataFrameSchema({weight: column}), table.calling([weight]))
    return findings


def make_pool(frames: list[pd.DataFrame], contract: FeatureContract, weight: str | None) -> Pool:
    """A row without a weight counts once."""
    frames = [frame for frame in frames if len(frame)]
    if not frames:
        return Pool(Features(pd.DataFrame(columns=[*contract.inputs]), contract), np.empty(0))
    weights = np.concatenate([_weights(part, contract, weight) for part in frames])
    if len(frames) > 1:  # each may come from a file with its own notation
        frames = [_without_notation(frame, contract) for frame in frames]
    frame = pd.concat(frames, join="inner", ignore_index=True)
    return Pool(Features(frame, contract), check_weights(weights, len(frame)))


def _without_notation(frame: pd.DataFrame, contract: FeatureContract) -> pd.DataFrame:
    """Categories stay text, so that unseen ones can still be told from blanks."""
    typed = contract.typed(frame)
    for name, column in contract.select(frame).items():
        if contract.inputs[name].kind == "category":
            typed[name] = column
    return pd.concat([typed, frame.drop(columns=typed.columns, errors="ignore")], axis=1)


def _weights(frame: pd.DataFrame, contract: FeatureContract, weight: str | None) -> Floats:
    found = match_names([weight] if weight else [], frame.columns)
    if weight not in found:
        return np.ones(len(frame))
    weights = values.as_numbers(frame[found[weight]], contract.usual("number"))
    return np.nan_to_num(weights, nan=1.0)
