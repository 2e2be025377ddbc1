"""Priority sampling (Duffield, Lund and Thorup, 2007): a fixed number of rows with known chances.

A row's priority depends on that row alone, so a table may be cut up in any way.
"""

import numpy as np
import pandas as pd

from fbetacut.core.base.arrays import Floats
from fbetacut.core.base.hashing import Hashes


def uniform(keys: Hashes, *seeds: int) -> Floats:
    """A number in (0, 1] for each key, unrelated to the one that other seeds give it."""
    salt = np.random.SeedSequence(seeds).generate_state(1, np.uint64)
    return ((pd.util.hash_array(keys ^ salt) >> np.uint64(11)) + 1.0) / 2.0**53


def chances(sizes: Floats, next_priority: float) -> Floats:
    """The rows with the highest `size / uniform` were taken, down to but without this priority.

    It is 0 where no row was left.
    """
    return np.minimum(sizes / next_priority, 1) if next_priority else np.ones(len(sizes))
