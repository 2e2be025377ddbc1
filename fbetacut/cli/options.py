"""Flags. Their help comes from the settings model, and None means "not given"."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fbetacut.core.base.section import Section
from fbetacut.io.storage.paths import anchor
from fbetacut.schemas.settings.flows import RecordSettings, TrainSettings


def help_for(name: str, kind: type[Section] = TrainSettings) -> str:
    field = kind.model_fields[name]
    has_default = not field.is_required() and field.default not in (None, [], False)
    described = str(field.description).replace("Empty:", "Default:")
    return described + (f" Default: {field.default}." if has_default else "")


def flag(name: str, metavar: str, kind: type[Section] = TrainSettings) -> Any:
    return typer.Option(f"--{name.replace('_', '-')}", metavar=metavar, help=help_for(name, kind))


def path_flag(name: str, kind: type[Section] = TrainSettings) -> Any:
    option = f"--{name.replace('_', '-')}"
    return typer.Option(option, metavar="PATH", help=help_for(name, kind), callback=_absolute)


def path_argument(name: str, kind: type[Section] = TrainSettings) -> Any:
    return typer.Argument(help=help_for(name, kind), callback=_absolute)


def _absolute(path: str | None) -> str | None:
    return path and anchor(path, Path.cwd())


Config = Annotated[
    Path | None, typer.Option("--config", metavar="JOB.yaml", help="A job file; flags win over it.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Model = Annotated[str | None, flag("model", "NAME")]
Date = Annotated[str | None, flag("date", "YYYY-MM-DD")]
Labeled = Annotated[str | None, path_argument("labeled")]
Pool = Annotated[str | None, path_flag("pool")]
Test = Annotated[str | None, path_flag("test")]
Target = Annotated[str | None, flag("target", "COL")]
Positive = Annotated[str | None, flag("positive", "VALUE")]
Beta = Annotated[float | None, flag("beta", "B")]
Id = Annotated[str | None, flag("id", "COL")]
Time = Annotated[str | None, flag("time", "COL")]
Group = Annotated[str | None, flag("group", "COL")]
Weight = Annotated[str | None, flag("weight", "COL")]
Drop = Annotated[list[str] | None, flag("drop", "COL")]
Seed = Annotated[int | None, flag("seed", "N")]
LabelWait = Annotated[int | None, flag("label_wait", "DAYS")]
RecordFolder = Annotated[str | None, path_flag("record_folder", RecordSettings)]
Scheduler = Annotated[str | None, flag("scheduler", "ADDRESS")]
Force = Annotated[bool | None, typer.Option("--force", help=help_for("force"))]
FailOnRefusal = Annotated[
    bool, typer.Option("--fail-on-refusal", help="Exit with status 3 if it does not go live.")
]
UseMyServers = Annotated[
    bool,
    typer.Option(
        "--use-my-servers", help="Let the demo use MLFLOW_TRACKING_URI and your Prefect server."
    ),
]
