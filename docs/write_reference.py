"""Write the reference pages from the code, which holds every name, default and description."""

import datetime as dt
import inspect
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass
from functools import cache, cached_property
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import griffe
import typer
from pydantic import BaseModel

import fbetacut
from fbetacut import theory
from fbetacut.cli.main import app
from fbetacut.core.audit.outcome import Outcome
from fbetacut.core.base.section import Section
from fbetacut.core.figures import Figures
from fbetacut.core.gate.verdict import Verdict
from fbetacut.errors import InputError
from fbetacut.schemas.results import commands as results
from fbetacut.schemas.results.audit import AuditResult
from fbetacut.schemas.results.backtest import BacktestResult
from fbetacut.schemas.results.study import StudyResult
from fbetacut.schemas.settings.flow_table import FLOWS
from fbetacut.schemas.settings.flows import TrainSettings

FOLDER = Path(__file__).with_name("reference")
NOTICE = "<!-- Written by `make reference`. Change the code or docs/write_reference.py instead. -->"

PRINTED = {
    ("train", "rethreshold", "demo"): results.RunResult,
    ("validate",): results.ValidationResult,
    ("score",): results.ScoreResult,
    ("select",): results.SelectResult,
    ("init",): results.InitResult,
    ("status",): results.StatusResult,
    ("promote", "rollback", "unpin"): results.ChampionResult,
    ("backtest",): BacktestResult,
    ("explain",): results.ExplainResult,
    ("audit",): AuditResult,
    ("study",): StudyResult,
}
SCALARS = {
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "text",
    dt.datetime: "time",
    NoneType: "null",
}
BASELINES = ("cut_at_half", "tuned_cut", "flag_everyone")
RUN_METRICS = {
    "threshold": "θ̂, unless a limit moved it.",
    "beta": "How many times more recall matters than precision.",
    "expected_RATE": "The forecast for the pool.",
    "RATE": "Measured on held-out rows.",
    "RATE_cut_at_half": "The same at the threshold 0.5.",
    "RATE_tuned_cut": "The same at a threshold that was tuned on labels.",
    "RATE_flag_everyone": "The same if every row is flagged.",
    "labeled_rows": "The different rows that the model learned from.",
    "positives": "The positives among them.",
    "evaluated_rows": "The held-out rows.",
    "effective_rows": "How many random labels those are worth, if weighted to be like the pool.",
    "measured_weighted": "1 if the measured figures count rows by the weight column.",
    "expected_weighted": "1 if the forecast does.",
    "pool_rows": "The pool's rows.",
    "pool_flagged": "Those above the threshold.",
    "top_up_rows": "The labeled rows that topped the pool up.",
    "calibrated_on_BASIS": "1, for what the calibration rests on, such as `all_labels`.",
    "class_rate": "The share of positives that the calibration assumes.",
    "limited_by_LIMIT": "1, for the limit that moved the threshold, or for `nothing`.",
    "free_threshold": "θ̂ without the limits.",
    "limit_cost": "The expected F-score that the limits cost.",
    "gain_theta": "Where a budget goes by weight, the θ of the gain, weight × (score − θ).",
    "least_gain": "The gain that a flag must then exceed, in the weights' unit.",
    "expected_weight_caught": "The weight of the pool's positives that is expected to be flagged.",
    "expected_weight_missed": "That of the others.",
    "score_cut": "With `score_column`, the cut on that column's own scale.",
    "learner_measured": "With `score_column`, the F-score of our learner on the same labels.",
    "lowest_segment_forecast": "With `segment`, the lowest expected F-score of a segment.",
    "segment_cost": "The expected overall F-score that `segment_thresholds` costs.",
    "doubling_gain": "With `learning.curve`, the gain from the last doubling of the labels.",
    "next_labels_gain": "After rounds of `select`, the F-score that 100 more labels may add.",
    "gate_rows": "The rows that the gate compared on.",
    "gate_gain": "The gain in F-score over the champion or, without one, over flagging everyone.",
    "version": "The version that the run registered.",
    "promoted": "1 if it went live, else 0.",
}


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    cells = ([" ".join(cell.replace("|", "\\|").split()) for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def codes(names: Iterable[object]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def commands_page() -> Iterator[str]:
    yield "# Commands"
    yield (
        "A flag wins over the [job file](job-files.md), which can hold more "
        "[settings](settings.md) than there are flags. With `--json` a command prints "
        "[one JSON object](json.md) on standard output. Progress and warnings always go to "
        "standard error."
    )
    statuses = {
        "0": "Done, even if the new version did not go live",
        "1": "Any other failure, such as an outage",
        "2": "Bad input or usage",
        "3": "The new version did not go live, under `--fail-on-refusal`",
        "130": "Stopped by Ctrl-C",
    }
    yield table(["Exit status", "Meaning"], statuses.items())
    for name, command in typer.main.get_command(app).commands.items():
        arguments = [p for p in command.params if p.param_type_name == "argument"]
        usage = [placeholder(p) if p.required else f"[{placeholder(p)}]" for p in arguments]
        yield f"## {name}"
        yield command.help
        yield f"```text\n{' '.join(['fbetacut', name, *usage, '[FLAGS]'])}\n```"
        yield table(["Argument or flag", "Meaning"], map(parameter_row, command.params))


def placeholder(argument: Any) -> str:
    return argument.metavar or argument.name.upper()


def parameter_row(parameter: Any) -> tuple[str, str]:
    if parameter.param_type_name == "argument":
        return f"`{placeholder(parameter)}`", parameter.help
    value = "" if parameter.is_flag else f" {parameter.metavar}".replace("|", "/")
    default = f" Default: {parameter.default}." if parameter.default else ""
    repeats = " May be repeated." if parameter.multiple and "epeat" not in parameter.help else ""
    return f"`{parameter.opts[0]}{value}`", parameter.help + default + repeats


def settings_page() -> Iterator[str]:
    yield "# Settings"
    yield (
        "These are the keys of a [job file](job-files.md). A name with a dot is nested: "
        "`gate.tolerance` is `tolerance` under `gate`."
    )
    header, top = ["Setting", "Default", "Meaning"], list(setting_rows(TrainSettings))
    yield "## Top level"
    yield "These are `train`'s settings. The other flows inherit those that they need."
    yield table(header, top)
    for name, flow in FLOWS.items():
        if own := [row for row in setting_rows(flow.settings) if row not in top]:
            yield f"## {name}"
            yield f"Under `{name}:`." if flow.has_section else "Only as flags and in the run form."
            yield table(header, own)


def setting_rows(kind: type[Section], prefix: str = "") -> Iterator[tuple[str, str, str]]:
    for name, field in kind.fields_in_order().items():
        if isinstance(field.default, Section):
            yield from setting_rows(type(field.default), f"{prefix}{name}.")
            continue
        meaning = field.description
        if get_origin(field.annotation) is Literal:
            meaning += f" One of {codes(get_args(field.annotation))}."
        default = "required" if field.is_required() else default_text(field.default)
        yield f"`{prefix}{name}`", default, meaning


def default_text(default: object) -> str:
    if isinstance(default, bool):
        return f"`{default}`".lower()
    if isinstance(default, list | tuple):
        return codes(default) or "empty"
    return "empty" if default in (None, "", {}) else f"`{default}`"


def json_page() -> Iterator[str]:
    yield "# JSON keys"
    yield (
        "With `--json`, a command prints one object with these keys. A command that fails prints "
        '`{"error": "…"}` instead.'
    )
    header = ["Key", "Type", "Meaning"]
    for names, result in PRINTED.items():
        yield f"## {', '.join(names)}"
        yield table(header, key_rows(result))
    yield "## The audit's figures"
    yield (
        "`overall`, and each entry of `periods`, `versions` and `segments`, has these keys. "
        "A figure is null where it is undefined, or where `unknown` names it."
    )
    yield table(header, key_rows(Outcome))


def key_rows(kind: type, prefix: str = "") -> Iterator[tuple[str, str, str]]:
    for name, annotation in keys_of(kind).items():
        yield f"`{prefix}{name}`", json_type(annotation), description(kind, name)
        for inner in filter(is_record, get_args(annotation)):
            step = "[]" if get_origin(annotation) is list else ".NAME"
            yield from key_rows(inner, f"{prefix}{name}{step}.")


def is_record(kind: Any) -> bool:
    return is_dataclass(kind) or (inspect.isclass(kind) and issubclass(kind, BaseModel))


def keys_of(kind: Any) -> dict[str, Any]:
    if is_dataclass(kind):
        return {field.name: field.type for field in fields(kind)}
    return {name: f.annotation for name, f in kind.model_fields.items() if not f.exclude}


def json_type(annotation: Any) -> str:
    origin = get_origin(annotation)
    if origin in (Union, UnionType):
        return " or ".join(map(json_type, get_args(annotation)))
    if origin is Literal:
        return codes(get_args(annotation))
    if origin in (list, tuple):
        return "list"
    return "object" if origin is dict or is_record(annotation) else SCALARS[annotation]


@cache
def source_of(kind: type) -> griffe.Module:
    path = Path(inspect.getfile(kind))
    return griffe.visit(path.stem, path, path.read_text(encoding="utf-8"))


def description(kind: type, name: str) -> str:
    """Python drops the docstring under an attribute, so it is read from the source."""
    docstring = source_of(kind)[kind.__name__][name].docstring
    if docstring is None:
        raise ValueError(f"Describe {kind.__name__}.{name} in a docstring under it.")
    return docstring.value


def metrics_page() -> Iterator[str]:
    yield "# MLflow metrics"
    yield "A figure that is undefined in a run is left out."
    yield "## train, rethreshold"
    yield (
        "They log to the experiment that has the model's name. `RATE` stands for each of `fscore`, "
        "`precision`, `recall` and `flagged_share`. A figure with a 90% interval has its ends "
        "beside it, as in `fscore_low` and `fscore_high`."
    )
    if odd := run_metric_names() ^ RUN_METRICS.keys():
        raise ValueError(f"RUN_METRICS and the code differ in {sorted(odd)}.")
    yield table(["Metric", "Meaning"], ((f"`{k}`", v) for k, v in RUN_METRICS.items()))
    numbers = [
        k for k, v in keys_of(Outcome).items() if json_type(v).split()[0] in ("integer", "number")
    ]
    scoring = ["version", "threshold", "rows", "flagged", "rejected"]
    scoring += ["expected_weight_caught", "expected_weight_missed"]
    others = [
        ("score", "MODEL scoring", codes(scoring)),
        ("select", "MODEL selections", codes(["version", "round", "selected"])),
        ("audit", "MODEL audits", f"`alarm`, {codes(numbers)}; each by period as `period.NAME`"),
        ("backtest", "MODEL backtests", "`fscore`, `fscore_POLICY`; by period as `period.POLICY`"),
        ("study", "MODEL-study", "`slope/CELL`, `theory/CELL`, and one figure for each question"),
    ]
    yield "## The other flows"
    yield "Their metrics mean what the [JSON keys](json.md) of the same names do."
    yield table(["Flow", "Experiment", "Metrics"], ((f"`{a}`", f"`{b}`", c) for a, b, c in others))


def run_metric_names() -> set[str]:
    """Those of a run that has every optional part, without the ends of their intervals."""
    names = [*example(Figures).metrics(), *example(Verdict).metrics(), "version", "promoted"]
    rate = r"fscore|precision|recall|flagged_share"
    return {re.sub(rate, "RATE", re.sub("_(low|high)$", "", name)) for name in names}


def example(annotation: Any, name: str = "") -> Any:
    origin, inner = get_origin(annotation), get_args(annotation)
    if is_record(annotation):
        return annotation(**{key: example(kind, key) for key, kind in keys_of(annotation).items()})
    if origin in (Union, UnionType):
        return example(inner[0], name)
    if origin is Literal:
        return inner[0]
    if origin is tuple:
        return tuple(map(example, inner))
    if origin is list:
        return [example(inner[0])]
    if origin is Mapping:
        return {}
    if origin is dict:
        return dict.fromkeys(BASELINES, example(inner[1]))
    return annotation({"calibrated_on": "BASIS", "binding": "LIMIT"}.get(name, 1))


def python_page() -> Iterator[str]:
    yield "# Python API"
    yield (
        "[Use it from Python](../guides/python.md) has examples. The flows' functions take the "
        "[settings](settings.md) as keywords, and return the [JSON keys](json.md) as attributes."
    )
    homes = {name: module for module in (theory, fbetacut) for name in module.__all__}
    for name in dict.fromkeys([*fbetacut.__all__, *theory.__all__]):
        yield from api_entry(getattr(homes[name], name), homes[name].__name__)
    yield from api_entry(InputError, InputError.__module__)


def api_entry(public: Any, module: str) -> Iterator[str]:
    name = public.__name__
    is_called = not inspect.isabstract(public) and public is not InputError
    call = f"\n\n{name}{signature(public)}" if is_called else ""
    yield f"## {name}"
    yield f"```python\nfrom {module} import {name}{call}\n```"
    for section in griffe.Docstring(public.__doc__).parse("numpy"):
        if isinstance(section.value, str):
            yield as_markdown(section.value)
            continue
        rows = ((f"`{e.name}`", str(e.annotation), e.description) for e in section.value)
        header = [section.kind.value.title().removesuffix("s"), "Type", "Meaning"]
        yield table(header, ([*map(as_markdown, row)] for row in rows))
    if inspect.isclass(public) and (members := list(member_rows(public))):
        yield table(["Member", "Meaning"], members)


def member_rows(kind: type) -> Iterator[tuple[str, str]]:
    for name, member in vars(kind).items():
        is_method = inspect.isfunction(member)
        is_shown = is_method or isinstance(member, property | cached_property)
        if is_shown and not name.startswith("_") and member.__doc__:
            yield f"`{name}{signature(member) if is_method else ''}`", as_markdown(member.__doc__)


def signature(function: Any) -> str:
    parameters = inspect.signature(function).parameters.values()
    plain = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    return str(inspect.Signature(plain))


def as_markdown(docstring: str) -> str:
    return re.sub(r"(?<=[θg])\*", r"\\*", docstring.replace("``", "`"))


def pages() -> dict[Path, str]:
    writers = {
        "commands": commands_page,
        "settings": settings_page,
        "json": json_page,
        "metrics": metrics_page,
        "python": python_page,
    }
    written = {}
    for name, write in writers.items():
        title, *parts = write()
        written[FOLDER / f"{name}.md"] = "\n\n".join([title, NOTICE, *parts]) + "\n"
    return written


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text, encoding="utf-8")
