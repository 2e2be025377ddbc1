"""What the user can state about columns. Every command imports this, so it loads no pandas."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from fbetacut.core.base.section import Section, Words


def _kind_names() -> list[str]:
    from fbetacut.core.features.kinds import kind_names  # here, so that --help needs no pandas

    return kind_names()


def _known_kind(name: str) -> str:
    if name not in (names := _kind_names()):
        raise ValueError(f"{name!r} is no kind of column; use one of {', '.join(names)}")
    return name


def _list_kinds(schema: dict[str, Any]) -> None:
    schema["additionalProperties"]["enum"] = _kind_names()


class ColumnReading(Section):
    """What is left empty is detected."""

    decimal: Literal[".", ","] | None = Field(
        None, description="The decimal mark, which decides what 1,234 and 1.234 mean."
    )
    day_first: bool | None = Field(None, description="Whether 01/02/2025 is in February.")
    missing: Words = Field([], description="More spellings of a missing value, such as -999.")
    columns: dict[str, Annotated[str, AfterValidator(_known_kind)]] = Field(
        {},
        json_schema_extra=_list_kinds,
        description="The kind of each column that should not be detected, by its name.",
    )

    @property
    def numbers(self) -> list[str]:
        """The columns that are stated to be numbers."""
        return [name for name, kind in self.columns.items() if kind == "number"]

    @property
    def decimal_comma(self) -> bool | None:
        return None if self.decimal is None else self.decimal == ","

    @property
    def notations(self) -> dict[str, bool]:
        """The stated notations, by the kind of column, as the feature contract has them."""
        stated = {"number": self.decimal_comma, "datetime": self.day_first}
        return {kind: notation for kind, notation in stated.items() if notation is not None}
