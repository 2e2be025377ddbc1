"""The base of every group of settings."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """A misspelt key is an error, and a column or label that looks like a number is still text."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)
