"""Step three of the procedure: flag a row when η̂(x) > θ̂. Every scoring path ends here."""

from dataclasses import dataclass

import pandas as pd

from fbetacut.core.eta import Eta
from fbetacut.core.sample import Features


@dataclass(frozen=True)
class DecisionRule:
    eta: Eta
    threshold: float
    beta: float

    def decide(self, frame: pd.DataFrame) -> pd.DataFrame:
        """`score` and `flag` for each row, in the order given."""
        scores = self.eta.predict(Features(frame, self.eta.contract))
        flags = (scores > self.threshold).astype("int64")
        return pd.DataFrame({"score": scores, "flag": flags}, index=frame.index)
