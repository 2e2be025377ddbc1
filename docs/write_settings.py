"""Write settings.md from the settings models, which hold every default and description."""

from collections.abc import Iterator
from pathlib import Path

from fbetacut.core.base.section import Section
from fbetacut.schemas.settings.flow_table import FLOWS, job_sections
from fbetacut.schemas.settings.flows import TrainSettings

PAGE = Path(__file__).with_name("settings.md")
MARK = "<!-- What follows is written by `make settings-page`. -->"


def rows(kind: type[Section], prefix: str = "") -> Iterator[tuple[str, str, str]]:
    for name, field in kind.fields_in_order().items():
        if isinstance(field.default, Section):
            yield from rows(type(field.default), f"{prefix}{name}.")
            continue
        default = field.default
        if isinstance(default, list | tuple):
            between = "; " if "," in "".join(map(str, default)) else ", "
            default = between.join(map(str, default))
        shown = "" if default in (None, "", {}) else f"`{default}`"
        shown = shown.lower() if isinstance(default, bool) else shown
        meaning = str(field.description).replace("|", "\\|")
        yield f"`{prefix}{name}`", "required" if field.is_required() else shown, meaning


def page() -> str:
    top = list(rows(TrainSettings))
    tables = {"Top level: `train`, and what the other flows inherit": top}
    for name, flow in job_sections().items():
        tables[f"Under `{name}:`"] = [row for row in rows(flow.settings) if row not in top]
    for name in ("promote", "rollback"):
        own = [row for row in rows(FLOWS[name].settings) if row not in top]
        tables[f"Of `{name}`, as flags and in the run form"] = own
    parts = [PAGE.read_text(encoding="utf-8").partition(MARK)[0] + MARK]
    for title, table in tables.items():
        lines = [("Setting", "Default", "Meaning"), ("---",) * 3, *table]
        parts += [f"## {title}", "\n".join(f"| {' | '.join(line)} |" for line in lines)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
