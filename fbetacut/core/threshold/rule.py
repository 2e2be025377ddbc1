"""Step three of the procedure: flag a row when η̂(x) > θ̂. Every scoring path ends here."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api.internals import create_dataframe_from_blocks

from fbetacut.core.features.encoded import Features
from fbetacut.core.probability.eta import Eta

_COLUMNS = pd.Index(["score", "flag"])


@dataclass(frozen=True)
class DecisionRule:
    eta: Eta
    threshold: float
    beta: float

    def decide(self, rows: pd.DataFrame | Features) -> pd.DataFrame:
        """`score` and `flag` for each row, in the order given."""
        features = rows if isinstance(rows, Features) else Features(rows, self.eta.contract)
        scores = self.eta.predict(features)
        flags = (scores > self.threshold).astype("int64")
        # The usual constructor takes longer than scoring a row does.
        blocks = [(scores[None], np.array([0])), (flags[None], np.array([1]))]
        return create_dataframe_from_blocks(blocks, features.frame.index.view(), _COLUMNS.view())
