"""Settings for what a team can handle, and what it demands."""

from pydantic import Field

from fbetacut.core.threshold.team import Limits
from fbetacut.errors import InputError
from fbetacut.schemas.settings.base import Section


class TeamLimits(Section):
    """The threshold is the one with the best F-score within these."""

    alerts_per_day: int | None = Field(
        None, ge=1, description="Flag at most this many rows a day, over all batches."
    )
    rows_per_day: float | None = Field(
        None, gt=0, description="How many rows a day brings. Empty: by dates or the record."
    )
    max_share: float | None = Field(
        None, gt=0, le=1, description="Flag at most this share of the pool."
    )
    min_precision: float | None = Field(
        None, gt=0, le=1, description="The least share of flags that are expected to be right."
    )
    min_recall: float | None = Field(
        None, gt=0, le=1, description="The least share of positives that are expected to be found."
    )

    @property
    def stated(self) -> dict[str, float]:
        return self.model_dump(exclude_none=True)

    @property
    def needs_day_size(self) -> bool:
        return self.alerts_per_day is not None and not self.rows_per_day

    def over(self, earlier: dict[str, float]) -> "TeamLimits":
        """A limit that is not stated here stays as it was for the model."""
        return TeamLimits.model_validate(earlier | self.stated)

    def on(self, day_rows: float | None) -> Limits:
        """`day_rows` is how many rows a day was found to bring, if that could be found."""
        daily_share = None
        if self.alerts_per_day is not None:
            if not (rows := self.rows_per_day or day_rows):
                raise InputError(
                    "limits.alerts_per_day needs to know how many rows a day brings, and neither "
                    "the pool nor the decision record tells. Set limits.rows_per_day in the job "
                    "file, or give the pool dates in the time column."
                )
            daily_share = min(self.alerts_per_day / rows, 1.0)
        return Limits(daily_share, self.max_share, self.min_precision, self.min_recall)
