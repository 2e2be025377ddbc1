"""What a check found, in words that name the place, the cause and the remedy."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from fbetacut.errors import InputError

Severity = Literal["error", "warning", "note"]

_LONGEST_VALUE, _LONGEST_MESSAGE = 80, 2000


@dataclass(frozen=True)
class Finding:
    severity: Severity
    message: str
    source: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "message", _shortened(self.message, _LONGEST_MESSAGE))

    def __str__(self) -> str:
        return f"{self.source}: {self.message}" if self.source else self.message


class InvalidDataError(InputError):
    """Carries every finding, so that the user can mend them all in one pass."""

    def __init__(self, findings: Sequence[Finding]) -> None:
        super().__init__(tuple(findings))
        self.findings = tuple(findings)

    def __str__(self) -> str:
        errors = [str(finding) for finding in self.findings if finding.severity == "error"]
        if len(errors) == 1:
            return errors[0]
        return "\n".join([f"{len(errors)} problems were found:", *(f"- {e}" for e in errors)])


def has_errors(findings: Iterable[Finding]) -> bool:
    return any(finding.severity == "error" for finding in findings)


def raise_on_errors(findings: Sequence[Finding]) -> None:
    if has_errors(findings):
        raise InvalidDataError(findings)


def listed(items: Iterable[object], most: int = 6, *, total: int | None = None) -> str:
    """'a, b, c and 4 more': enough to find the fault, short enough to read.

    `total` is for where `items` are only the first of many.
    """
    words = [str(item) for item in items]
    shown = words[:most]
    rest = (total or len(words)) - len(shown)
    return ", ".join(shown) + (f" and {rest:,} more" if rest else "")


def quoted(items: Iterable[object], most: int = 6) -> str:
    return listed(map(quote, items), most)


def quote(value: object) -> str:
    """For a cell or a name, which may have any length."""
    return _shortened(repr(_shortened(str(value), _LONGEST_VALUE)), 2 * _LONGEST_VALUE)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _shortened(text: str, most: int) -> str:
    """Keeps both ends: names often differ only at the end, and a message has its remedy there."""
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"
