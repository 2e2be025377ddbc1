"""What a check found, in words that name the place, the cause and the remedy."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from fbetacut.errors import InputError

Severity = Literal["error", "warning", "note"]


@dataclass(frozen=True)
class Finding:
    severity: Severity
    message: str
    source: str = ""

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
    return listed((repr(str(item)) for item in items), most)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
