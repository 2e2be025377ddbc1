"""What a setting says of itself beside its type: that it is a path, has a flag, or is fixed.

Job files, the commands and the guards of a run find their settings by these markers.
"""

from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from typing import Annotated, TypeVar, get_args

from pydantic import AfterValidator

from fbetacut.core.base.section import Section
from fbetacut.schemas.settings.sources import without_secret

M = TypeVar("M")


class PathRole(Enum):
    INPUT = auto()
    OUTPUT = auto()
    STORE = auto()  # a folder in which fbetacut keeps files of its own


InputPath = Annotated[str, PathRole.INPUT, AfterValidator(without_secret)]
OutputPath = Annotated[str, PathRole.OUTPUT, AfterValidator(without_secret)]
StorePath = Annotated[str, PathRole.STORE, AfterValidator(without_secret)]


@dataclass(frozen=True)
class Flag:
    """An option of the commands. `name` and `help` are the setting's own, unless they are given."""

    metavar: str = ""
    repeated: bool = False
    name: str | None = None
    help: str | None = None


@dataclass(frozen=True)
class Argument:
    """Given by its position. It is `required` if no job file can supply it."""

    required: bool = False


@dataclass(frozen=True)
class Fixed:
    """A run that is started from Prefect cannot change it."""


def marked(kind: type[Section], marker: type[M]) -> dict[str, M]:
    """The settings that have such a marker, which may also stand inside `... | None`."""
    return {name: each for name, each in _markers(kind) if isinstance(each, marker)}


@cache  # building the commands asks several times for each flag
def _markers(kind: type[Section]) -> list[tuple[str, object]]:
    found = []
    for name, field in kind.fields_in_order().items():
        inner = (each for member in get_args(field.annotation) for each in get_args(member))
        found += [(name, each) for each in (*inner, *field.metadata)]
    return found


def path_settings(kind: type[Section], *roles: PathRole) -> list[str]:
    """With one of these roles, or with any."""
    return [name for name, role in marked(kind, PathRole).items() if role in (roles or PathRole)]
