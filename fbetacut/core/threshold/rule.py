"""Step three of the procedure: flag a row when η̂(x) > θ̂. Every scoring path ends here."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api.internals import create_dataframe_from_blocks

from fbetacut.core.base.arrays import Floats
from fbetacut.core.features import values
from fbetacut.core.features.contract import FeatureContract
from fbetacut.core.features.encoded import Features
from fbetacut.core.features.spelling import match_names
from fbetacut.core.probability.eta import Eta
from fbetacut.core.threshold.gain import GainFloor, gains, row_thresholds
from fbetacut.core.threshold.segmenting import Segmenting

_COLUMNS = pd.Index(["score", "flag"])


@dataclass(frozen=True)
class DecisionRule:
    """With a `gain_floor`, a row's threshold is the higher the less its column `weight` holds."""

    eta: Eta
    threshold: float
    beta: float
    gain_floor: GainFloor | None = None
    weight: str | None = None
    segmenting: Segmenting | None = None

    def gains(self, scores: Floats, weights: Floats | None) -> Floats:
        """What flagging each row adds to F, which is the order in which a budget is spent."""
        return gains(scores, self.gain_floor.theta if self.gain_floor else self.threshold, weights)

    def weights(self, frame: pd.DataFrame, contract: FeatureContract) -> Floats | None:
        """NaN for a cell that holds no weight, and None if the rows lack the column."""
        if self.weight is None or not (found := match_names([self.weight], frame.columns)):
            return None
        weights = values.as_numbers(frame[found[self.weight]], contract.usual("number"))
        return np.where(np.isfinite(weights) & (weights >= 0), weights, np.nan)

    def thresholds(self, frame: pd.DataFrame, contract: FeatureContract) -> Floats | float:
        """The score that each row must exceed."""
        if self.segmenting and self.segmenting.thresholds:
            return self.segmenting.row_thresholds(frame, self.threshold)
        weights = self.weights(frame, contract) if self.gain_floor else None
        return row_thresholds(self.threshold, self.gain_floor, weights)

    def decide(
        self, rows: pd.DataFrame | Features, thresholds: Floats | float | None = None
    ) -> pd.DataFrame:
        """`score` and `flag` for each row, in the order given."""
        features = rows if isinstance(rows, Features) else Features(rows, self.eta.contract)
        scores = self.eta.predict(features)
        if thresholds is None:
            thresholds = self.thresholds(features.frame, features.contract)
        flags = (scores > thresholds).astype("int64")
        # The usual constructor takes longer than scoring a row does.
        blocks = [(scores[None], np.array([0])), (flags[None], np.array([1]))]
        return create_dataframe_from_blocks(blocks, features.frame.index.view(), _COLUMNS.view())
