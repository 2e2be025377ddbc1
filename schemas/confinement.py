"""What a run that is started from Prefect may be told.

Whoever can start a run can set its parameters. So the job's own values reach the run by another
way, its runner's environment, and the parameters are held to them.
"""

import datetime as dt
import json
import re
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from fbetacut.errors import InputError
from fbetacut.schemas.job import DEPLOYED, Job
from fbetacut.schemas.locations import SQL, fill_date, is_remote
from fbetacut.schemas.section import Section
from fbetacut.schemas.settings import PATH_SETTINGS, DataSettings

CONFINEMENT_ENV = "FBETACUT_CONFINEMENT"

# A Dask scheduler sends pickles, a driver's options can name a library, and each of them is
# where credentials go.
_CONNECTIONS = ("scheduler", "database", "storage")
# With the last two, a run could delete the decision record or stay out of it.
_FIXED_IF_CONFINED = ("model", "webhook_env", "record", "record_folder")
_OUTPUTS = ("out", "rejects")
# Other protocols of fsspec can chain file systems or render templates.
_PLAIN_STORES = ("s3", "s3a", "gs", "gcs", "az", "abfs", "abfss", "http", "https")

# Every local path that a location can lead to, with its links followed. Its own comes first.
RealPaths = Callable[[str], Iterator[Path]]


class Confinement(BaseModel):
    """`forms` holds the job's settings by flow. `places` is None where paths are free."""

    forms: dict[str, dict[str, Any]]
    places: list[str] | None

    @classmethod
    def of(cls, job: Job) -> Self:
        kept = {*_FIXED_IF_CONFINED, *_CONNECTIONS, *PATH_SETTINGS}
        forms = {flow: {k: v for k, v in job.form(flow).items() if k in kept} for flow in DEPLOYED}
        return cls(forms=forms, places=job.values.get("confine"))

    def fixed(self, flow: str) -> dict[str, Any]:
        """The settings that no run may change."""
        names = _CONNECTIONS if self.places is None else _CONNECTIONS + _FIXED_IF_CONFINED
        return {name: self.forms[flow].get(name) for name in names}

    def check(
        self, flow: str, settings: Section, real_paths: RealPaths, due: dt.datetime | None = None
    ) -> None:
        given = settings.model_dump(mode="json", exclude_none=True)
        for name, value in self.fixed(flow).items():
            if given.get(name) != value:
                raise InputError(f"A run cannot change {name}. Set it in the job file.")
        if not isinstance(settings, DataSettings):
            return
        date = settings.run_time(due).date()
        for name in PATH_SETTINGS:
            if name in given and given[name] != self.forms[flow].get(name):
                # A date's format can spell anything, and a folder's name is used as it stands.
                for location in dict.fromkeys([fill_date(given[name], date), given[name]]):
                    self._check_location(name, location, real_paths)

    def _check_location(self, name: str, location: str, real_paths: RealPaths) -> None:
        named = [form[key] for form in self.forms.values() for key in PATH_SETTINGS if key in form]
        if location.startswith(SQL):
            if location not in named:
                raise InputError(
                    f"A run cannot bring its own query or table for {name}. Name it in the job "
                    "file, or put the query into a .sql file."
                )
            return
        protocols = {*_PLAIN_STORES, *(each.partition("://")[0] for each in named)}
        if is_remote(location) and (
            location.partition("://")[0] not in protocols or "::" in location
        ):
            raise InputError(f"A run cannot bring this kind of store for {name}. Use the job file.")
        if self.places is not None and not _is_within(location, self.places, real_paths):
            raise InputError(
                f"{name} is {location}, but the job confines its runs to its own paths"
                + "".join(f" and {place}" for place in self.places)
                + ". Give a full path there, or add the folder to confine in the job file."
            )
        if self.places is not None and name in _OUTPUTS and self._is_input(location, real_paths):
            raise InputError(f"{name} is {location}, which the job reads. Choose another name.")

    def _is_input(self, location: str, real_paths: RealPaths) -> bool:
        """Also a file that a pattern or a folder of the job's would take in, on any day."""

        def real(place: str) -> str:
            return place if is_remote(place) else str(next(real_paths(place)))

        patterns = (
            real(re.sub(r"\{date.*?\}", "*", form[key]).partition("#")[0]).rstrip("/")
            for form in self.forms.values()
            for key in form.keys() & {*PATH_SETTINGS} - {*_OUTPUTS}
        )
        target = real(location)
        return any(
            target == each or fnmatch(target, each) or fnmatch(target, f"{each}/*")
            for each in patterns
        )


def environment_of(jobs: Sequence[Job]) -> dict[str, str]:
    return {CONFINEMENT_ENV: json.dumps({j.model: Confinement.of(j).model_dump() for j in jobs})}


def _is_within(location: str, places: list[str], real_paths: RealPaths) -> bool:
    if re.search(r"(?i)(^|[/\\#])(\.|%2e){2}($|[/\\#])", location):
        return False
    if is_remote(location):
        return any(location.startswith(f"{place.rstrip('/')}/") for place in places)
    folders = [next(real_paths(place)) for place in places if not is_remote(place)]
    # With and without a sheet's name, since either may be a link that leads out.
    spellings = {location, location.rpartition("#")[0] or location}
    reached = (path for spelling in spellings for path in real_paths(spelling))
    return Path(location).is_absolute() and all(
        any(map(path.is_relative_to, folders)) for path in reached
    )
