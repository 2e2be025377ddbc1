"""What the screening need not find out."""

from collections.abc import Collection
from dataclasses import dataclass


@dataclass(frozen=True)
class Known:
    """What the user has settled: `trusted` columns, those with `roles`, and stated `numbers`.

    `has_class_rate` and `chosen_by_features` each say how the labeled rows differ from the pool.
    """

    trusted: Collection[str] = ()
    roles: Collection[str] = ()
    has_class_rate: bool = False
    chosen_by_features: bool = False
    numbers: Collection[str] = ()
