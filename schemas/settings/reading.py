"""Settings that decide how a table is read."""

import codecs
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from fbetacut.core.base.section import Section, Words

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def _separator(value: object) -> object:
    return _SEPARATOR_NAMES.get(value, value) if isinstance(value, str) else value


def _ascii(separator: str) -> str:
    if not separator.isascii() or separator in '\r\n"':
        raise ValueError(f"{separator!r} cannot separate fields; use one such as ; or tab")
    return separator


def _known_encoding(name: str) -> str:
    try:
        b"    ".decode(name, errors="replace")
    except (LookupError, UnicodeError):
        raise ValueError(f"{name!r} is no encoding; use a name such as utf-8 or cp1252") from None
    return codecs.lookup(name).name


def _kind_names() -> list[str]:
    from fbetacut.core.features.kinds import kind_names  # here, so that --help needs no pandas

    return kind_names()


def _known_kind(name: str) -> str:
    if name not in (names := _kind_names()):
        raise ValueError(f"{name!r} is no kind of column; use one of {', '.join(names)}")
    return name


def _list_kinds(schema: dict[str, Any]) -> None:
    schema["additionalProperties"]["enum"] = _kind_names()


Separator = Annotated[
    str, Field(min_length=1, max_length=1), BeforeValidator(_separator), AfterValidator(_ascii)
]


class Reading(Section):
    """How files are read. What is left empty is detected."""

    encoding: Annotated[str, AfterValidator(_known_encoding)] | None = Field(
        None, description="The encoding of text files that are not in Unicode, such as cp1250."
    )
    separator: Separator | None = Field(
        None, description="The character between the fields of a CSV, or the word tab or space."
    )
    quote: Literal['"', "'", "none"] | None = Field(
        None, description="The character around a field that holds the separator, or none."
    )
    sheet: str | None = Field(None, description="The sheet of a workbook.")
    header: int | None = Field(
        None, ge=0, description="The line of the column names, from 1, or 0 if there is none."
    )
    skip: Words = Field(
        [], description="Leave out the rows whose first filled cell is one of these, such as Total."
    )
    footer: bool = Field(
        True, description="Whether totals and remarks under the table are left out."
    )
    bad_lines: Literal["refuse", "skip"] = Field(
        "refuse", description="What training does with lines that have too few or too many fields."
    )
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
    max_unpacked_mb: int | None = Field(
        None, ge=1, description="What a packed file may unpack to. Empty: 200 times its size."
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
