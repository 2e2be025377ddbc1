"""Why a row scored as it did: each column's Shapley value, in calibrated log-odds.

They are taken from the whole of η̂, since LightGBM's own would credit principal components and
leave out the other members. A walk starts at a made-up typical row and turns it into the real one
a column at a time; each column is credited with the step that it made.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from fbetacut.core.base.arrays import Flags, Indices
from fbetacut.core.features.contract import FeatureContract
from fbetacut.core.features.encoded import Features
from fbetacut.core.features.kinds.column import Block
from fbetacut.core.probability.eta import Eta
from fbetacut.core.sample import Sample

_WALKS = 32
_CELLS_AT_ONCE = 2**22


@dataclass(frozen=True)
class Background:
    """Rows to start from. Each column is drawn by itself, so none of them is a user's row."""

    rows: list[list[float | None]]

    @classmethod
    def of(cls, sample: Sample) -> Self:
        matrix, random = sample.features.matrix, np.random.default_rng(0)
        levels, owners = (np.arange(_WALKS) + 0.5) / _WALKS, _owners(sample.features.contract)
        drawn = np.empty((_WALKS, matrix.shape[1]))
        for owner in np.unique(owners):
            cells = matrix[:, owners == owner]
            order = np.lexsort(cells.T)
            shares = sample.weights[order].cumsum() / sample.weights.sum()
            at_quantiles = order[shares.searchsorted(levels)]
            drawn[:, owners == owner] = cells[random.permutation(at_quantiles)]
        return cls(np.where(np.isfinite(drawn), drawn, np.array(None)).tolist())

    def typical(self, contract: FeatureContract) -> dict[str, str | None]:
        """By input column, what is usual in the rows that reasons are measured against."""
        rows, owners = np.array(self.rows, dtype=float), _owners(contract)
        inputs = enumerate(contract.inputs.items())
        return {name: column.typical(rows[:, owners == at]) for at, (name, column) in inputs}


def contributions(eta: Eta, background: Background, features: Features) -> pd.DataFrame:
    """By input column. A row's add up to its log-odds less the background's mean."""
    starts, owners = np.array(background.rows, dtype=float), _owners(eta.contract)
    matrix, columns = features.matrix, len(eta.contract.inputs)
    # A walk and its reverse err in opposite directions.
    turns = np.random.default_rng(0).random((len(starts) // 2, columns)).argsort(axis=1)
    turns = np.concatenate([turns, columns - 1 - turns])
    has_turned = turns[:, None] < np.arange(columns + 1)[:, None]
    is_turned = has_turned[:, :, owners]

    found = np.empty((len(matrix), columns))
    step = max(_CELLS_AT_ONCE // is_turned.size, 1)
    for first in range(0, len(matrix), step):
        walks = np.where(is_turned, matrix[first : first + step, None, None], starts[:, None])
        rows = walks.reshape(-1, len(owners))
        blocks = _walked_blocks(features, slice(first, first + step), has_turned)
        walked = Features.encoded(pd.DataFrame(index=range(len(rows))), eta.contract, rows, blocks)
        steps = np.diff(eta.log_odds(walked).reshape(walks.shape[:3]))
        found[first : first + step] = np.take_along_axis(steps, turns[None], 2).mean(axis=1)
    return pd.DataFrame(eta.calibrator.slope * found, columns=[*eta.contract.inputs])


def _walked_blocks(features: Features, rows: slice, has_turned: Flags) -> dict[str, Block]:
    """The blocks beside the matrix, for each step of these rows' walks. They start as a blank's."""
    walked, inputs = {}, [*features.contract.inputs]
    for name, column in features.contract.blocks.items():
        blank = column.encode_block(name, pd.Series([None], dtype="str"))
        own = features.block(name)[rows]
        both = (sparse.vstack if sparse.issparse(own) else np.concatenate)([blank, own])
        numbers = np.arange(1, both.shape[0])[:, None, None]
        walked[name] = both[(numbers * has_turned[:, :, inputs.index(column.name)]).ravel()]
    return walked


def top_reasons(found: pd.DataFrame, count: int) -> pd.DataFrame:
    """For each row, the columns that raised its score most. Blank where fewer raised it."""
    order = np.argsort(-found.to_numpy(), axis=1, kind="stable")[:, :count]
    names = pd.DataFrame(found.columns.to_numpy()[order], found.index, dtype="str")
    raised = np.take_along_axis(found.to_numpy(), order, 1) > 0
    return names.where(raised).rename(columns=lambda rank: f"reason_{rank + 1}")


def _owners(contract: FeatureContract) -> Indices:
    """For each column of the matrix, the input that it is made of: a date makes several."""
    inputs = {name: position for position, name in enumerate(contract.inputs)}
    return np.array([inputs[feature.column] for feature in contract.features])
