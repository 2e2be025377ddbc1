"""Settings that decide how a table is read."""

import codecs
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from fbetacut.core.base.section import Words
from fbetacut.core.features.settings import ColumnReading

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


Separator = Annotated[
    str, Field(min_length=1, max_length=1), BeforeValidator(_separator), AfterValidator(_ascii)
]


class Reading(ColumnReading):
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
    max_unpacked_mb: int | None = Field(
        None, ge=1, description="What a packed file may unpack to. Empty: 200 times its size."
    )
