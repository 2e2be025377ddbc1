"""Where a job's other flows read, which a run's own settings do not say."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Self

from fbetacut.schemas.job import DEPLOYED, Job

_INPUTS = ("labeled", "pool", "test", "file", "labels")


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
        named = ((name, form.get(name)) for form in forms.values() for name in _INPUTS)
        inputs = dict.fromkeys((name, path) for name, path in named if isinstance(path, str))
        score = forms.get("score", {})
        version = score.get("version")
        return cls(tuple(inputs), score.get("out"), None if version is None else str(version))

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
    token = COMMANDS_JOB.set(JobPaths.of({flow: job.given(DEPLOYED[flow]) for flow in DEPLOYED}))
    try:
        yield
    finally:
        COMMANDS_JOB.reset(token)
