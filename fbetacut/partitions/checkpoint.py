"""Keep a finished fit in the workspace, so that a fault after it does not cost the training."""

import hashlib
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from fbetacut import __version__
from fbetacut.core.base.arrays import Floats
from fbetacut.core.folds import Fold
from fbetacut.core.learners.protocols import Learner, Scorer
from fbetacut.core.sample import Sample
from fbetacut.core.stored_form import scorer_from_dict, scorer_to_dict
from fbetacut.partitions.workspace import Workspace, short_hash
from fbetacut.registry.model_files import from_archive, to_archive


@dataclass(frozen=True)
class CheckpointedLearner:
    """A `Learner` that does not fit again what an interrupted run has fitted."""

    learner: Learner
    workspace: Workspace
    on_reuse: Callable[[], None]

    def fit(self, sample: Sample, folds: Sequence[Fold], seed: int) -> tuple[Scorer, Floats]:
        recipe = [__version__, self.learner, seed, sample.features.contract, _digest(sample)]
        if self.workspace.exists(file := f"fit-{short_hash(repr(recipe))}.npz"):
            self.on_reuse()
            with np.load(io.BytesIO(self.workspace.read(file))) as kept:
                stored = from_archive(kept["scorer"].tobytes())
                return scorer_from_dict(stored["scorer"]), kept["log_odds"]
        scorer, log_odds = self.learner.fit(sample, folds, seed)
        archive = np.frombuffer(to_archive({"scorer": scorer_to_dict(scorer)}), np.uint8)
        np.savez(packed := io.BytesIO(), scorer=archive, log_odds=log_odds)
        self.workspace.write(file, packed.getvalue())
        return scorer, log_odds


def _digest(sample: Sample) -> list[str | None]:
    cells = sample.features.matrix, sample.features.hashes  # the hashes cover the other blocks
    pool = sample.pool.hashes if sample.pool else None
    arrays = *cells, sample.labels, sample.weights, sample.groups, sample.times, pool
    whole = (None if array is None else np.ascontiguousarray(array) for array in arrays)
    return [None if array is None else hashlib.sha256(array.data).hexdigest() for array in whole]
