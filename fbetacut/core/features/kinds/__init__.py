"""The kinds of column. A new one is a subclass of `Column`, and a line in `KINDS`."""

from typing import Any

from fbetacut.core.features.kinds.boolean import BooleanColumn
from fbetacut.core.features.kinds.category import CategoryColumn, ManyLevelColumn
from fbetacut.core.features.kinds.column import Column, IgnoredColumn
from fbetacut.core.features.kinds.date import DatetimeColumn
from fbetacut.core.features.kinds.number import NumberColumn
from fbetacut.core.features.kinds.text import TextColumn
from fbetacut.errors import InputError

# By the name that a stored model gives them. The first that detects a column gets it, and a column
# that none detects is a category.
KINDS: dict[str, type[Column]] = {
    "boolean": BooleanColumn,
    "number": NumberColumn,
    "datetime": DatetimeColumn,
    "text": TextColumn,
    "category": CategoryColumn,
    "many_levels": ManyLevelColumn,
    "ignored": IgnoredColumn,
}


def kind_names() -> list[str]:
    """Those that users see and may state."""
    return list(dict.fromkeys(each.kind for each in KINDS.values()))


def column_to_dict(column: Column) -> dict[str, Any]:
    name = next(name for name, each in KINDS.items() if type(column) is each)
    return {"kind": name, **column.to_dict()}


def column_from_dict(stored: dict[str, Any]) -> Column:
    if stored["kind"] not in KINDS:
        raise InputError(
            f"The model reads column {stored['name']!r} as {stored['kind']!r}, a kind that this "
            "fbetacut does not know. Upgrade fbetacut."
        )
    return KINDS[stored["kind"]].from_dict(stored)
