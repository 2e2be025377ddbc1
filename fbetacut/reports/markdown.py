"""Summaries for the Prefect UI, and the validation report."""

import re
from collections.abc import Iterable

from fbetacut.core.base.findings import Finding
from fbetacut.reports.summary import Section, Summary

_MARKS = {"good": "", "attention": "⚠️ ", "alarm": "🚨 "}


def escape(text: object) -> str:
    """As character references, users' text can become neither Markdown nor HTML."""
    return re.sub(r"[\\`*_\[\]<>|&~#!\r\n]", lambda sign: f"&#{ord(sign[0])};", str(text))


def summary(answer: Summary) -> str:
    headline, *others = map(_with_code, answer.sentences())
    return "\n\n".join([f"### {_MARKS[answer.tone]}{headline}", *others])


def report(
    answer: Summary, sections: Iterable[Section] = (), warnings: Iterable[str] = (), links: str = ""
) -> str:
    """`links` is Markdown already."""
    parts = [summary(answer), links, bullets(warnings)]
    for section in sections:
        if not section.page_only:
            parts += [f"#### {escape(section.title)}", *map(_with_code, section.paragraphs)]
            parts.append(table(section.table) if section.table else "")
    return "\n\n".join(filter(None, parts))


def report_link(run_url: str) -> str:
    page, mark, query = run_url.partition("?")
    return f"Open [the full report]({page}/artifacts/report.html{mark}{query}) in MLflow."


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


def _with_code(text: str) -> str:
    """Our commands stay code. A code span holds no markup, if it has no backtick or line break."""
    parts = re.split(r"(`(?:fbetacut |--)[\w ./=-]*`)", text)
    return "".join(part if at % 2 else escape(part) for at, part in enumerate(parts))
