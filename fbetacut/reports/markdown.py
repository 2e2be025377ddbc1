"""Summaries for the Prefect UI, and the validation report."""

import re
from collections.abc import Iterable

from fbetacut.core.base.findings import Finding
from fbetacut.schemas.results.commands import ScoreResult


def escape(text: object) -> str:
    """As character references, users' text can become neither Markdown nor HTML."""
    return re.sub(r"[\\`*_\[\]<>|&~#!\n]", lambda sign: f"&#{ord(sign[0])};", str(text))


def score_summary(result: ScoreResult) -> str:
    return (
        f"Version {result.version} of {escape(result.model)} flagged {result.flagged:,} of "
        f"{result.rows:,} rows, written to {escape(result.out)}.\n\n{bullets(result.warnings)}"
    )


def report_summary(verdict: str, rows: list[list[str]], warnings: Iterable[str], url: str) -> str:
    """A table that has only its header is left out."""
    grid = table(rows) if len(rows) > 1 else ""
    parts = [verdict, grid, bullets(warnings), f"The full report is [in MLflow]({url})."]
    return "\n\n".join(filter(None, parts))


def validation_report(findings: Iterable[Finding]) -> str:
    found = bullets(f"{finding.severity.capitalize()}: {finding}" for finding in findings)
    return f"# Validation\n\n{found or 'Every check passed.'}\n"


def table(rows: list[list[str]]) -> str:
    """The first row is the header."""
    header, *body = ([*map(escape, row)] for row in rows)
    lines = [header, [":--", *["--:"] * (len(header) - 1)], *body]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {escape(line)}" for line in lines)
