"""Settings of the local polynomial η̂."""

from contextlib import suppress
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from fbetacut.schemas.section import Section


def _rule_or_width(value: Any) -> Any:
    """One message, where the union would give one for each of its members."""
    with suppress(TypeError, ValueError):
        if value in ("cv", "theory") or 0 < float(value) < float("inf"):
            return value
    raise ValueError(f"give cv, theory or a number above 0, not {value!r}")


class LocalPolynomial(Section):
    """Used when the estimator is local_polynomial."""

    smoothness: float = Field(2.0, gt=0, le=10, description="How smooth η is taken to be.")
    degree: int | None = Field(
        None, ge=0, description="Empty: the largest whole number below the smoothness."
    )
    bandwidth: Annotated[Literal["cv", "theory"] | float, BeforeValidator(_rule_or_width)] = Field(
        "cv", description="cv, theory, or half a window's side as a share of each column's ranks."
    )
