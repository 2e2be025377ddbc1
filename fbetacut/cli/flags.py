"""A command's arguments and options, made from its settings.

A flag's value stays text, as a job file's does, so that only the settings model validates it.
"""

import inspect
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from fbetacut.core.base.section import Section
from fbetacut.io.job_file import read_job
from fbetacut.io.storage.paths import anchor
from fbetacut.schemas.settings.job import running_for
from fbetacut.schemas.settings.markers import Argument, Flag, marked, path_settings

Command = Callable[..., None]

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
UseMyServers = Annotated[
    bool,
    typer.Option(
        "--use-my-servers", help="Let the demo use MLFLOW_TRACKING_URI and your Prefect server."
    ),
]
_Config = Annotated[
    Path | None, typer.Option("--config", metavar="JOB.yaml", help="A job file; flags win over it.")
]


def with_flags(
    kind: type[Section],
    *,
    only: Collection[str] | None = None,
    without: Collection[str] = (),
    helps: Mapping[str, str] | None = None,
    job_file: Path | None = None,
) -> Callable[[Command], Command]:
    """Make a command of a function that takes `settings`, and any options of its own.

    The command has a flag for each setting that is marked so, and `--config` unless its
    `job_file` is given.
    """
    names = [*marked(kind, Argument), *marked(kind, Flag)]
    names = [name for name in names if name not in without and (only is None or name in only)]
    flags = [_parameter(kind, name, (helps or {}).get(name)) for name in names]
    config = [] if job_file else [_keyword("config", _Config, None)]

    def decorate(body: Command) -> Command:
        def command(**given: Any) -> None:
            job = read_job(job_file or given.pop("config"))
            settings = job.settings(kind, **{name: given.pop(name) for name in names})
            with running_for(job):
                body(settings, **given)

        _, *own = inspect.signature(body).parameters.values()
        own = [each.replace(kind=each.KEYWORD_ONLY) for each in own]
        command.__name__, command.__doc__ = body.__name__, body.__doc__
        command.__signature__ = inspect.Signature([*flags, *config, *own])  # type: ignore[attr-defined]
        return command

    return decorate


def flag_for(kind: type[Section], name: str, help: str | None = None) -> Any:
    """Typer's description of a setting's argument or option."""
    callback = _absolute if name in path_settings(kind) else None
    if name in marked(kind, Argument):
        return typer.Argument(help=help or _help(kind, name), callback=callback)
    flag = marked(kind, Flag)[name]
    return typer.Option(
        flag.name or f"--{name.replace('_', '-')}",
        metavar=flag.metavar,
        help=help or flag.help or _help(kind, name),
        callback=callback,
    )


def _parameter(kind: type[Section], name: str, help: str | None) -> inspect.Parameter:
    """None stands for "not given"."""
    value: Any = str
    if kind.model_fields[name].annotation is bool:
        value = bool
    elif marked(kind, Flag).get(name, Flag()).repeated:
        value = list[str]
    is_required = marked(kind, Argument).get(name, Argument()).required
    default = inspect.Parameter.empty if is_required else None
    return _keyword(name, Annotated[value | None, flag_for(kind, name, help)], default)


def _keyword(name: str, annotation: Any, default: Any) -> inspect.Parameter:
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
    )


def _help(kind: type[Section], name: str) -> str:
    field = kind.model_fields[name]
    has_default = not field.is_required() and field.default not in (None, [], False)
    described = str(field.description).replace("Empty:", "Default:")
    return described + (f" Default: {field.default}." if has_default else "")


def _absolute(path: str | None) -> str | None:
    return path and anchor(path, Path.cwd())
