"""Keep what this version stores and offers, for every later one to be tested against.

Run `python -m tests.compatibility.freeze NAME` when a stored format gets a new version. Never
change or delete an archive that a release has made. With no name it only adds to surface.txt.
"""

import inspect
import json
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

import fbetacut
from fbetacut import theory
from fbetacut.cli.main import app
from fbetacut.schemas.results import audit, backtest, commands, study
from fbetacut.schemas.settings.flow_table import FLOWS
from tests.commands import new_user, run_command
from tests.tables import customers, save

HERE = Path(__file__).parent
JOB = """\
format: 1
model: frozen
labeled: labeled.csv
pool: rows.csv
target: churn
id: id
beta: 2
timezone: Europe/Berlin
schedule: "0 3 * * *"
confine: [.]
limits: {max_share: 0.3}
record_folder: record
score: {file: rows.csv, out: scored.csv, date: 2026-01-31, schedule: "0 6 * * *"}
audit: {labels: rows.csv, period: week}
"""
RESULTS = [
    *(getattr(commands, f"{name}Result") for name in ("Run", "Score", "Champion", "Status")),
    *(commands.ValidationResult, commands.InitResult, commands.ExplainResult),
    *(audit.AuditResult, backtest.BacktestResult, study.StudyResult),
]


def surface():
    """Public names with their arguments, flags, settings and JSON keys, one entry each."""
    for module in (fbetacut, theory):
        for name in module.__all__:
            yield from _python(f"{module.__name__}.{name}", getattr(module, name))
    for name, command in typer.main.get_command(app).commands.items():
        yield f"fbetacut {name}"
        flags = (flag for each in command.params for flag in each.opts if flag.startswith("-"))
        yield from (f"fbetacut {name} {flag}" for flag in flags)
    for name, flow in FLOWS.items():
        yield from _keys(f"setting {name}", flow.settings)
    for result in RESULTS:
        yield from _keys(f"key {result.__name__}", result)


def _python(name, value):
    yield name
    if inspect.isclass(value) and not issubclass(value, Exception):
        for method, function in vars(value).items():
            if inspect.isfunction(function) and (method == "__init__" or method[0] != "_"):
                yield from _python(f"{name}.{method}", function)
    elif inspect.isfunction(value):
        for position, each in enumerate(inspect.signature(value).parameters.values()):
            place = "" if each.kind == each.KEYWORD_ONLY else f" at {position}"
            yield f"{name}({each.name}{place})"


def _keys(prefix, kind):
    schema = kind.model_json_schema()
    for part, described in {"": schema, **schema.get("$defs", {})}.items():
        yield from (f"{prefix} {part}.{key}" for key in described.get("properties", ()))


def freeze(name):
    with TemporaryDirectory() as scratch:
        (folder := Path(scratch, "job")).mkdir()
        # Enough labels for the model to have all its parts.
        for file, size, seed in (("labeled.csv", 2000, 0), ("rows.csv", 300, 1)):
            rows = customers(size, seed, first_id=2000 * seed)
            rows["day"] = [f"2025-01-{1 + n % 28:02}" for n in range(size)]
            rows["shop"] = [f"s{n % 150 + 150 * churn}" for n, churn in enumerate(rows["churn"])]
            rows.loc[::3, "shop"] = rows["shop"].sample(frac=1, random_state=0).to_numpy()[::3]
            save(rows, folder / file)
        (folder / "job.yaml").write_text(JOB)
        options = {"folder": folder, "env": new_user(Path(scratch))}
        trained = run_command("train", "--config", "job.yaml", "--json", **options).json
        run_command("score", "--config", "job.yaml", **options)
        for stored in ("model", "dossier"):
            shutil.copytree(Path(trained["report"]).with_name(stored), folder / "run" / stored)
        [change] = run_command("status", "--config", "job.yaml", "--json", **options).json[
            "history"
        ]
        (folder / "change.json").write_text(json.dumps(change))
        shutil.make_archive(HERE / name, "xztar", folder, owner="root", group="root")


if __name__ == "__main__":
    pinned = HERE / "surface.txt"
    known = pinned.read_text().splitlines() if pinned.exists() else []
    pinned.write_text("\n".join(sorted({*known, *surface()})) + "\n")
    for archive in sys.argv[1:]:
        freeze(archive)
