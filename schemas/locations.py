"""What a table's location in the settings may be."""

import datetime as dt
import re

SQL = "sql:"

_DATE = re.compile(r"\{date(?P<days>[+-]\d{1,4})?(?::(?P<format>[^}]+))?\}")


def is_query(location: str) -> bool:
    return location.startswith(SQL) or location.lower().endswith(".sql")


def is_remote(location: str) -> bool:
    return re.match(r"(\w+::)*[A-Za-z][\w+.-]+://", location) is not None


def is_chained(location: str) -> bool:
    """fsspec's way to put one store inside another, which no guard could see through."""
    return is_remote(location) and re.search(r"::[A-Za-z][\w+.-]+://", location) is not None


def without_file_protocol(location: str) -> str:
    return re.sub(r"^(file|local)://(localhost(?=/))?", "", location)


def fill_date(path: str, date: dt.date) -> str:
    """{date}, {date-1} for the day before, and {date:%Y/%m} for another spelling."""

    def spell(match: re.Match[str]) -> str:
        day = date + dt.timedelta(days=int(match["days"] or 0))
        return day.strftime(match["format"] or "%Y-%m-%d")

    return path if path.startswith(SQL) else _DATE.sub(spell, path)
