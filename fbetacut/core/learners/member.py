"""What the blend asks of a member, and what it gives one to learn from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self

from fbetacut.core.base.arrays import Floats, Indices
from fbetacut.core.folds import Fold
from fbetacut.core.learners.level_rates import CrossFitted
from fbetacut.core.learners.scaling import Scaling, fit_scaling
from fbetacut.core.sample import Sample
from fbetacut.core.text.encoder import Encoder

# Dense or sparse, by name, for the same rows.
Blocks = Mapping[str, Any]
# Makes these rows of a matrix when they are needed, so that a long one is never copied whole.
MatrixOf = Callable[[Indices], Floats]

# The blocks that the blend makes of the matrix, once for all members. The first is the matrix
# followed by its levels' class rates, and the last is that followed by its principal components.
WITH_RATES, NORMAL_SCORES, WITH_COMPONENTS = "with rates", "normal scores", "with components"


@dataclass(frozen=True)
class Training:
    """`rates` has the block WITH_RATES for each fold, and `scaling` makes the other two of it."""

    sample: Sample
    folds: Sequence[Fold]
    seed: int
    n_jobs: int | None
    rates: CrossFitted
    scaling: Scaling
    encoder: Encoder | None = None

    @classmethod
    def of(
        cls,
        sample: Sample,
        folds: Sequence[Fold],
        seed: int,
        n_jobs: int | None = None,
        encoder: Encoder | None = None,
    ) -> Self:
        rates = CrossFitted.of(sample, folds, seed)
        scaling = fit_scaling(sample.features, len(rates.rates))
        return cls(sample, folds, seed, n_jobs, rates, scaling, encoder)


class Member(Protocol):
    @classmethod
    def fit(cls, training: Training) -> Sequence[tuple[Self, Floats]]:
        """As many members as suit the table, or none. Each is fitted on every row, and comes with
        its out-of-fold log-odds, which are NaN where no fold tests.
        """
        ...

    @property
    def blocks(self) -> Sequence[str]:
        """The names of the blocks that it reads: the blend's three, or the contract's."""
        ...

    def log_odds(self, blocks: Blocks) -> Floats:
        """Several threads may call this at once, each with some of the rows."""
        ...

    def to_dict(self) -> dict[str, Any]:
        """Values that JSON can hold. One of type `bytes` is stored as a file, named by its key."""
        ...

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self: ...
