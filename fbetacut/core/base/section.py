"""The base of every group of settings, and the one place that validates them."""

import inspect
from collections.abc import Collection, Mapping, Sequence
from difflib import get_close_matches
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError
from pydantic.fields import FieldInfo

from fbetacut.errors import InputError


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str | int | float) else value


Words = Annotated[list[str], BeforeValidator(_as_list)]


class Section(BaseModel):
    """A misspelt key is an error, and a column or label that looks like a number is still text."""

    # Defaults are validated so that 8 and a stated 8.0 are recorded alike.
    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, validate_default=True
    )

    def flat(self) -> dict[str, Any]:
        """By their dotted names. The user's own keys, such as column names, stay in the value."""
        flat: dict[str, Any] = {}
        for name, value in self.model_dump(mode="json", exclude_none=True).items():
            if isinstance(section := getattr(self, name), Section):
                flat |= {f"{name}.{key}": inner for key, inner in section.flat().items()}
            elif value != {}:
                flat[name] = value
        return flat

    @classmethod
    def needed(cls, given: Collection[str]) -> list[str]:
        """The settings that must have a value, where these have one."""
        return [name for name, field in cls.model_fields.items() if field.is_required()]

    @classmethod
    def fields_in_order(cls) -> dict[str, FieldInfo]:
        """As people should meet them: required first, own before inherited, and sections last."""
        declared = [inspect.get_annotations(base) for base in cls.__mro__]
        needed = cls.needed(())

        def rank(name: str) -> tuple[bool, bool, int]:
            field = cls.model_fields[name]
            depth = next(depth for depth, names in enumerate(declared) if name in names)
            return isinstance(field.default, Section), name not in needed, depth

        return {name: cls.model_fields[name] for name in sorted(cls.model_fields, key=rank)}


S = TypeVar("S", bound=Section)


def parse_settings(kind: type[S], given: Mapping[str, Any], source: str = "") -> S:
    stated = [name for name, value in given.items() if value is not None]
    problems: list[Mapping[str, Any]] = [
        {"loc": [name], "type": "missing"}
        for name in kind.needed(stated)
        if name not in stated and not kind.model_fields[name].is_required()
    ]
    try:
        settings = kind.model_validate(given)
        if not problems:
            return settings
    except ValidationError as error:
        problems += error.errors()
    where = f" (of {source} and any flags)" if source else ""
    lines = [f"The settings{where} need mending:", *(_explain(kind, each) for each in problems)]
    raise InputError("\n- ".join(lines))


def _explain(kind: type[Section], problem: Mapping[str, Any]) -> str:
    name = ".".join(map(str, problem["loc"]))
    meaning = kind.model_fields[name].description if name in kind.model_fields else None
    if problem["type"] == "missing":
        cause = "it is missing; give it on the command line or in the job file"
    elif problem["type"] == "value_error":
        cause = str(problem["ctx"]["error"])
    elif problem["type"] == "extra_forbidden":
        cause, meaning = "there is no such setting", _closest(kind, problem["loc"])
    elif name.startswith(("database", "storage")):  # what was given may be a password
        cause = problem["msg"]
    else:
        cause = f"{problem['msg']}, not {problem['input']!r:.200}"
    return f"{name}: {cause}. {meaning or ''}".removeprefix(": ").strip()


def _closest(kind: type[Section], place: Sequence[Any]) -> str:
    *groups, name = map(str, place)
    for group in groups:
        if not isinstance(section := kind.model_fields[group].default, Section):
            return ""
        kind = type(section)
    close = get_close_matches(name, kind.model_fields, n=1)
    return f"Did you mean {close[0]!r}?" if close else ""
