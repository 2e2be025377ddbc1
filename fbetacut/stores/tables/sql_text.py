"""Bind :date in a query, and leave every other colon as it is."""

import datetime as dt
import re
from collections.abc import Iterator

import sqlalchemy

from fbetacut.errors import InputError

# What each database quotes, beside '...' and "...".
_ESCAPING = r"'(?:[^'\\]|\\.|'')*'"
_QUOTED = {
    "postgresql": rf"[eE]{_ESCAPING}|(?P<tag>\$(?:[^\W\d]\w*)?\$).*?(?P=tag)|",
    "sqlite": r"`[^`]*`|\[[^\]]*\]|",
}
# Whole words are tokens, since the e of date'...' and the $ of a$b$ begin no literal.
_COMMON = r"""'[^']*'|"[^"]*"|--[^\n]*|/\*.*?\*/|::+|:date\b|\w[\w$]*|."""
_COMMENT_MARK = re.compile(r"/\*|\*/")


def statement(query: str, date: dt.date, dialect: str) -> sqlalchemy.TextClause:
    tokens = [*_tokens(query, dialect)]
    if "{date" in "".join(token for token in tokens if not token.startswith(("--", "/*"))):
        raise InputError("A query takes the run's date as :date, without quotes, not as {date}.")
    # The spaces keep a word before it or a cast after it from hiding the parameter.
    escaped = "".join(" :date " if t == ":date" else t.replace(":", r"\:") for t in tokens)
    clause = sqlalchemy.text(escaped.strip().rstrip(";"))
    if ":date" not in tokens:
        return clause
    return clause.bindparams(sqlalchemy.bindparam("date", date, sqlalchemy.Date))


def _tokens(query: str, dialect: str) -> Iterator[str]:
    pattern, start = re.compile(_QUOTED.get(dialect, "") + _COMMON, re.DOTALL), 0
    while token := pattern.match(query, start):
        may_nest = dialect == "postgresql" and token[0].startswith("/*")
        end = _end_of_nested_comment(query, start) if may_nest else token.end()
        yield query[start:end]
        start = end


def _end_of_nested_comment(query: str, start: int) -> int:
    depth = 0
    for mark in _COMMENT_MARK.finditer(query, start):
        if not (depth := depth + (1 if mark[0] == "/*" else -1)):
            return mark.end()
    return len(query)
