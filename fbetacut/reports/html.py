"""Self-contained HTML reports."""

from base64 import b64encode
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from fbetacut.reports import wording
from fbetacut.reports.summary import Rows, Summary

if TYPE_CHECKING:  # Matplotlib is slow to import
    from fbetacut.reports.plot_style import Plot

# A longer cell wraps. The others are figures, which must not.
_LONGEST_FIGURE = 24
# For a phone, a narrow frame and the whole page: the pixels across, of a character and of a gap.
_ROOM = {"narrow": (358, 8, 10), "medium": (640, 9.4, 26), "wide": (976, 9.4, 26)}


def render(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(wording=wording, **context)


def summary(answer: Summary) -> str:
    """The box that a report opens with. It needs no style sheet."""
    return str(_environment().get_template("parts.html").module.answer(answer))  # type: ignore[attr-defined]


def report_files(page: str, plots: Iterable["Plot"]) -> dict[str, str | bytes]:
    """By their paths among a run's artifacts."""
    return {"report.html": page} | {f"plots/{plot.name}.png": plot.png for plot in plots}


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("fbetacut.reports"), autoescape=True, undefined=StrictUndefined
    )
    environment.filters |= {
        "decimal": wording.decimal,
        "percent": wording.percent,
        "base64": lambda content: b64encode(content).decode(),
        "width_class": _width_class,
    }
    environment.tests["prose"] = lambda cell: len(cell) > _LONGEST_FIGURE
    return environment


def _width_class(rows: Rows) -> str:
    """By the least room that the table needs. Its header and first column wrap between words."""
    characters, gaps = 0, len(rows[0]) - 1
    for position, (header, *cells) in enumerate(zip(*rows, strict=True)):
        whole = [word for cell in cells for word in cell.split()] if position == 0 else cells
        characters += min(max(map(len, [*header.split(), *whole, ""])), _LONGEST_FIGURE)
    fitting = (
        n for n, (room, each, gap) in _ROOM.items() if characters * each + gaps * gap <= room
    )
    return next(fitting, "widest")
