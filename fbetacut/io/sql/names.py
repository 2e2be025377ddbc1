"""The table that sql:table or sql:schema.table names."""

import re
from dataclasses import dataclass

from fbetacut.errors import InputError
from fbetacut.schemas.settings.locations import SQL

_PART = r'\s*("(?:[^"]|"")+"|[^."\s][^.]*?)\s*'
_IDENTIFIER = re.compile(r"[^\W\d][\w$]*")


@dataclass(frozen=True)
class Name:
    """As written, with any quotes."""

    written: str

    @property
    def exact(self) -> str:
        is_quoted = self.written.startswith('"')
        return self.written[1:-1].replace('""', '"') if is_quoted else self.written

    @property
    def folded(self) -> str:
        """As PostgreSQL reads it, which lowers only A to Z."""
        is_plain = _IDENTIFIER.fullmatch(self.written)
        return self.written.encode().lower().decode() if is_plain else self.exact


def split(location: str) -> tuple[Name | None, Name]:
    if not (found := re.fullmatch(rf"(?:{_PART}\.)?{_PART}", location.removeprefix(SQL))):
        raise InputError(f"{location} names no table. Write sql:table or sql:schema.table.")
    return Name(found[1]) if found[1] else None, Name(found[2])


def with_suffix(location: str, suffix: str) -> str:
    is_quoted = split(location)[1].written.startswith('"')
    return f'{location.rstrip()[:-1]}{suffix}"' if is_quoted else location + suffix


def may_be_same(one: str, other: str) -> bool:
    """A name without a schema may be in any, and SQLite ignores letter case."""
    (schema, name), (other_schema, other_name) = split(one.lower()), split(other.lower())
    is_in_same = not (schema and other_schema) or schema.exact == other_schema.exact
    return is_in_same and name.exact == other_name.exact
