"""A job: the settings of one model's flows, as a job file holds them."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Self

from fbetacut.core.base.section import S, Section, parse_settings
from fbetacut.errors import InputError
from fbetacut.schemas.settings.flow_table import FLOWS, TOP_LEVEL, deployed_flows, job_sections
from fbetacut.schemas.settings.flows import (
    ModelSettings,
)
from fbetacut.schemas.settings.markers import PathRole, path_settings

JOB_FORMAT = 1
VERDICT_SETTINGS = ("verdicts", "labels")
# These stand at the top level too, since scoring writes the record that others read.
_SHARED = ("record_folder", "record")
# A flow's own connection replaces the general one, whose secrets are not meant for it.
_WHOLE = ("database", "storage")


@dataclass(frozen=True)
class Job:
    values: Mapping[str, Any] = field(default_factory=dict)
    source: str = ""

    def __post_init__(self) -> None:
        if str(self.values.get("format", JOB_FORMAT)) != str(JOB_FORMAT):
            raise InputError(
                f"{self.source} has format {self.values['format']!r}, and this fbetacut reads "
                f"format {JOB_FORMAT}. Upgrade fbetacut."
            )
        own = ("format", "schedule", "confine")
        top_level = [*FLOWS[TOP_LEVEL].settings.model_fields, *job_sections(), *_SHARED, *own]
        given = (key for key in self.values if key not in FLOWS[TOP_LEVEL].dropped)
        self._refuse_unknown(given, top_level, "")
        for name, flow in job_sections().items():
            if not isinstance(section := self.values.get(name, {}), Mapping):
                raise InputError(f"{self.source}: {name} must hold settings, not {section!r}.")
            known = [*flow.settings.model_fields, *(["schedule"] if flow.takes_schedule else [])]
            given = (key for key in section if key not in flow.dropped)
            self._refuse_unknown(given, known, f"{name}.")

    def given(self, kind: type[Section]) -> dict[str, Any]:
        """What the job says about this kind of settings, complete or not."""
        merged = {"rethresholds": self.schedule("rethreshold") is not None, **self.values}
        merged = _over(merged, {key: self._scoring[key] for key in _SHARED if key in self._scoring})
        for name, flow in job_sections().items():
            if flow.settings is kind:
                merged |= {own: merged.get(general) for own, general in flow.stand_ins.items()}
                merged = _over(merged, self.values.get(name, {}))
        return {key: value for key, value in _stated(merged).items() if key in kind.model_fields}

    def settings(self, kind: type[S], **flags: Any) -> S:
        """Flags and keywords win over the file. Those that are None were not given."""
        given = {key: value for key, value in flags.items() if value is not None}
        return parse_settings(kind, _stated(_over(self.given(kind), given)), self.source)

    @property
    def file(self) -> Path:
        return Path(self.source).absolute()

    @property
    def _scoring(self) -> Mapping[str, Any]:
        return self.values.get("score", {})

    def schedule(self, flow: str) -> str | None:
        return (self.values if flow == TOP_LEVEL else self.values.get(flow, {})).get("schedule")

    def timezone(self, flow: str) -> str:
        return str(self.form(flow)["timezone"])

    @property
    def model(self) -> str:
        return self.settings(ModelSettings).model

    def form(self, flow: str) -> dict[str, Any]:
        """The flow's run form, filled in. Only a flow with a schedule must have it complete."""
        kind = FLOWS[flow].settings
        given = self.given(kind)
        blank = [name for name in kind.needed(given) if name not in given]
        # Distinct numbers pass for a path, a column or a version, so that the rest is validated.
        stand_ins = {name: str(10**6 + position) for position, name in enumerate(blank)}
        complete = given if self.schedule(flow) else stand_ins | given
        settings = parse_settings(kind, complete, self.source)
        return settings.model_dump(mode="json", exclude=set(blank), exclude_none=True)

    def _refuse_unknown(self, given: Iterable[str], known: list[str], prefix: str) -> None:
        for key in given:
            if key not in known:
                close = get_close_matches(str(key), known, n=1)
                hint = f"Did you mean {close[0]!r}?" if close else f"Known: {', '.join(known)}."
                raise InputError(f"{self.source}: there is no setting '{prefix}{key}'. {hint}")


def _over(general: Mapping[str, Any], special: Mapping[str, Any]) -> dict[str, Any]:
    """Setting by setting, so that repeating one of a group does not reset the others."""
    merged = dict(general)
    for key, value in special.items():
        is_group = isinstance(value, Mapping) and isinstance(general.get(key), Mapping)
        merged[key] = _over(general[key], value) if is_group and key not in _WHOLE else value
    return merged


def _stated(given: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: _stated(value) if isinstance(value, Mapping) else value
        for key, value in given.items()
        if value is not None
    }


@dataclass(frozen=True)
class JobPaths:
    """`inputs` are pairs of a setting and its location.

    `out` is where the job's scores go, and `version` what it scores with, if not the champion.
    """

    inputs: tuple[tuple[str, str], ...] = ()
    out: str | None = None
    version: str | None = None

    @classmethod
    def of(cls, forms: Mapping[str, Mapping[str, Any]]) -> Self:
        """`forms` holds settings by flow."""
        named = (
            (name, form.get(name))
            for flow, form in forms.items()
            for name in path_settings(FLOWS[flow].settings, PathRole.INPUT)
        )
        inputs = dict.fromkeys((name, path) for name, path in named if isinstance(path, str))
        score = forms.get("score", {})
        version = score.get("version")
        return cls(tuple(inputs), score.get("out"), None if version is None else str(version))

    def without_verdicts(self) -> Self:
        """A sheet may lie among them, where it is filled in."""
        inputs = tuple(each for each in self.inputs if each[0] not in VERDICT_SETTINGS)
        return replace(self, inputs=inputs)

    def scores_with(self, version: int | None) -> bool:
        return self.version == str(version)

    def __add__(self, other: Self) -> Self:
        inputs = tuple(dict.fromkeys(self.inputs + other.inputs))
        return type(self)(inputs, self.out or other.out, self.version or other.version)


NO_JOB = JobPaths()
# Not a setting, or whoever fills in a run form could clear it.
COMMANDS_JOB: ContextVar[JobPaths] = ContextVar("commands_job", default=NO_JOB)


@contextmanager
def running_for(job: Job) -> Iterator[None]:
    """Lets the flow that a command runs know the paths of its job file."""
    given = {flow: job.given(FLOWS[flow].settings) for flow in deployed_flows()}
    token = COMMANDS_JOB.set(JobPaths.of(given))
    try:
        yield
    finally:
        COMMANDS_JOB.reset(token)
