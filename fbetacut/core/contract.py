"""The feature contract: which columns a model needs and how each is read, fixed at training."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from fbetacut.core import values
from fbetacut.core.arrays import Flags, Floats
from fbetacut.core.findings import counted, quoted
from fbetacut.errors import InputError

Kind = Literal["number", "category", "boolean", "datetime", "ignored"]

EXPECTED = {"number": "a number", "boolean": "yes or no"}


@dataclass(frozen=True)
class Feature:
    name: str
    kind: Kind
    categories: tuple[str, ...] = ()

    def encode(self, column: pd.Series) -> Floats:
        """The column as numbers, with NaN for a blank, unreadable or unseen value."""
        if self.kind == "category":
            positions, distinct = pd.factorize(column)
            codes = [self._code(value) for value in distinct]
            return np.array([*codes, np.nan])[positions]  # a gap has position -1
        return values.as_booleans(column) if self.kind == "boolean" else values.as_numbers(column)

    def unknown(self, column: pd.Series, encoded: Floats) -> Flags:
        """Cells that hold something, yet encode as a gap."""
        unknown = np.isnan(encoded)
        if unknown.any():
            unknown[unknown] = ~values.is_blank(column[unknown])
        return unknown

    def _code(self, value: object) -> float:
        text = values.spell(value)
        if text in self._codes:
            return self._codes[text]
        if values.is_number(value):
            # The caller's own reader may have turned the code "01234" into 1234.
            return self._codes_by_number.get(float(text), np.nan)
        return self._codes_by_lower_case.get(text.lower(), np.nan)

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {category: code for code, category in enumerate(self.categories)}

    @cached_property
    def _codes_by_lower_case(self) -> dict[str, int]:
        return {category.lower(): code for category, code in self._codes.items()}

    @cached_property
    def _codes_by_number(self) -> dict[float, int]:
        numbers = values.as_numbers(pd.Series(self.categories, dtype="str"))
        return {float(number): code for code, number in enumerate(numbers)}


@dataclass(frozen=True)
class FeatureContract:
    """`columns` is every candidate column; `features` are those that the model reads."""

    columns: tuple[Feature, ...]

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        return tuple(c for c in self.columns if c.kind not in ("ignored", "datetime"))

    @property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @property
    def categorical(self) -> list[int]:
        return [i for i, feature in enumerate(self.features) if feature.kind == "category"]

    def encode(self, frame: pd.DataFrame) -> Floats:
        """A matrix in the contract's column order; other columns and their order do not matter."""
        missing = [name for name in self.names if name not in frame.columns]
        if missing:
            raise InputError(
                f"The model needs {counted(len(missing), 'column')} that the data lacks: "
                f"{quoted(missing)}. Add them, with blanks where the value is unknown."
            )
        matrix = np.empty((len(frame), len(self.features)), order="F")
        for position, feature in enumerate(self.features):
            column = frame[feature.name]
            matrix[:, position] = encoded = feature.encode(column)
            if (
                feature.kind != "category"
                and (unreadable := feature.unknown(column, encoded)).any()
            ):
                row = int(np.argmax(unreadable))
                raise InputError(
                    f"Column {feature.name!r} must hold {EXPECTED[feature.kind]}, but row "
                    f"{row + 1} holds {column.iloc[row]!r}. Correct the value or leave it blank."
                )
        return matrix

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        return cls(
            tuple(Feature(c["name"], c["kind"], tuple(c["categories"])) for c in stored["columns"])
        )
