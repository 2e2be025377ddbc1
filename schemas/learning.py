"""Settings that decide how η̂ is learned."""

from pydantic import Field

from fbetacut.schemas.section import Section


class Learning(Section):
    """How the probabilities are learned."""

    threads: int | None = Field(
        None, ge=1, description="LightGBM's threads. Empty: one for small tables, else every core."
    )
