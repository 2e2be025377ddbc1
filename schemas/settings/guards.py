"""Settings for what stands between a run and going live."""

from typing import Literal

from pydantic import Field

from fbetacut.core.monitoring.drift import DriftLimits
from fbetacut.schemas.settings.base import Section
from fbetacut.schemas.settings.reading import Words


class Gate(Section):
    """When a new model replaces the champion."""

    tolerance: float = Field(
        0.005, ge=0, le=1, description="A loss of F so small that the model is as good."
    )
    when_unsure: Literal["fresher", "keep", "promote"] = Field(
        "fresher",
        description="With too little evidence, 'fresher' promotes a model with newer labels, "
        "'keep' none, and 'promote' any.",
    )
    unsure_loss: float = Field(
        0.02, ge=0, le=1, description="Under 'fresher': refuse a measured loss larger than this."
    )


class PoolCheck(Section):
    """When a pool has drifted (a warning), and when its feed is broken (the run stops)."""

    drift: float = Field(
        DriftLimits.drift,
        gt=0,
        le=1,
        description="Warn when a column or the scores move by this share of rows.",
    )
    flagged_ratio: float = Field(
        DriftLimits.flagged_ratio,
        gt=1,
        description="Warn when the share flagged grows or shrinks by this factor.",
    )
    unit_ratio: float = Field(
        DriftLimits.unit_ratio,
        gt=1,
        description="Stop when a column's values all grow or shrink by this factor.",
    )
    emptied: float = Field(
        DriftLimits.emptied,
        gt=0,
        le=1,
        description="Stop when a column loses more than this share of its values.",
    )
    ignore: Words = Field([], description="Columns that are expected to change.")

    def limits(self, *ignored: str) -> DriftLimits:
        return DriftLimits(**self.model_dump(exclude={"ignore"}), ignore=[*self.ignore, *ignored])
