"""What the output of `score` holds beside the scores, for the people who work through it."""

from typing import Annotated

from pydantic import Field

from fbetacut.core.base.section import Section, Words
from fbetacut.schemas.settings.markers import Flag


class ListSettings(Section):
    flagged_only: Annotated[bool, Flag()] = Field(
        False, description="Write only the flagged rows. The decision record still gets all."
    )
    rank: Annotated[bool, Flag()] = Field(
        False, description="Number the rows in the order to work in. Sorts a flagged-only list."
    )
    copy_columns: Annotated[Words, Flag("COL", repeated=True, name="--copy")] = Field(
        [], description="Columns to copy from the table into the output."
    )
    reasons: Annotated[int, Flag("K")] = Field(
        0, ge=0, le=10, description="Name this many columns that raised each flagged row's score."
    )
