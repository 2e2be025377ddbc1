"""Self-contained HTML reports."""

from base64 import b64encode
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from fbetacut.reports import wording

if TYPE_CHECKING:  # Matplotlib is slow to import
    from fbetacut.reports.plot_style import Plot


def render(template: str, **context: Any) -> str:
    environment = Environment(
        loader=PackageLoader("fbetacut.reports"), autoescape=True, undefined=StrictUndefined
    )
    environment.filters |= {
        "decimal": wording.decimal,
        "percent": wording.percent,
        "base64": lambda content: b64encode(content).decode(),
    }
    return environment.get_template(template).render(wording=wording, **context)


def report_files(page: str, plots: Iterable["Plot"]) -> dict[str, str | bytes]:
    """By their paths among a run's artifacts."""
    return {"report.html": page} | {f"plots/{plot.name}.png": plot.png for plot in plots}
