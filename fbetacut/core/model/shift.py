"""What the user knows about how the pool differs from the labeled rows."""

from dataclasses import dataclass
from numbers import Real
from typing import Literal, get_args

from fbetacut.errors import InputError

CalibrateOn = Literal["all", "recent"]


@dataclass(frozen=True)
class Shift:
    """`calibrate_on` matters only for a sample with times."""

    calibrate_on: CalibrateOn = "recent"
    class_rate: float | None = None
    prior_correction: bool = False

    @property
    def has_class_rate(self) -> bool:
        return self.class_rate is not None or self.prior_correction

    def __post_init__(self) -> None:
        if self.calibrate_on not in get_args(CalibrateOn):
            raise InputError(f"calibrate_on must be 'all' or 'recent', got {self.calibrate_on!r}.")
        if self.class_rate is None:
            return
        if not isinstance(self.class_rate, Real) or not 0 < self.class_rate < 1:
            raise InputError(
                f"class_rate must be a share between 0 and 1, such as 0.02 for 2%, "
                f"got {self.class_rate!r}."
            )
        if self.prior_correction:
            raise InputError(
                "class_rate states the pool's share of positives and prior_correction estimates "
                "it. Set only one of them."
            )
