"""Settings that decide how a table is read."""

from pydantic import Field

from fbetacut.schemas.section import Section


class Reading(Section):
    """How files are read. What is left empty is detected."""

    separator: str | None = Field(
        None, min_length=1, max_length=1, description="The character between the fields of a CSV."
    )
