"""What η̂ asks of the model underneath it."""

from collections.abc import Sequence
from typing import Protocol

from fbetacut.core.base.arrays import Floats
from fbetacut.core.features.encoded import Features
from fbetacut.core.folds import Fold
from fbetacut.core.sample import Sample


class Scorer(Protocol):
    """A fitted model, not yet calibrated."""

    def log_odds(self, features: Features) -> Floats: ...


class Learner(Protocol):
    def fit(self, sample: Sample, folds: Sequence[Fold], seed: int) -> tuple[Scorer, Floats]:
        """A scorer fitted on every row, and out-of-fold log-odds (NaN where no fold tests)."""
        ...
