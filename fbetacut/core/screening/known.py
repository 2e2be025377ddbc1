"""What the screening need not find out."""

from collections.abc import Collection
from dataclasses import dataclass


@dataclass(frozen=True)
class Known:
    """What the user has settled: `trusted` columns, those with `roles`, and stated `numbers`.

    With `has_class_rate`, the user has said how the pool differs from the labeled rows.
    """

    trusted: Collection[str] = ()
    roles: Collection[str] = ()
    has_class_rate: bool = False
    numbers: Collection[str] = ()
