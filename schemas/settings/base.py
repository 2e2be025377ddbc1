"""The base of every group of settings."""

from typing import Any

from pydantic import BaseModel, ConfigDict
from pydantic.fields import FieldInfo


class Section(BaseModel):
    """A misspelt key is an error, and a column or label that looks like a number is still text."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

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
    def fields_in_order(cls) -> dict[str, FieldInfo]:
        """As people should meet them: required first, own before inherited, and sections last."""
        inherited = [getattr(base, "model_fields", {}) for base in cls.__mro__]

        def rank(name: str) -> tuple[bool, bool, int]:
            field = cls.model_fields[name]
            return (
                isinstance(field.default, Section),
                not field.is_required(),
                sum(name in fields for fields in inherited),
            )

        return {name: cls.model_fields[name] for name in sorted(cls.model_fields, key=rank)}
