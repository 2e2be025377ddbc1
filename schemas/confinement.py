"""What a run that is started from Prefect may be told.

Whoever can start a run can set its parameters. So the job's own values reach the run by another
way, its runner's environment, and the parameters are held to them.
"""

import datetime as dt
import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from fbetacut.errors import InputError
from fbetacut.schemas.job import DEPLOYED, Job
from fbetacut.schemas.locations import SQL, fill_date, is_remote
from fbetacut.schemas.section import Section
from fbetacut.schemas.settings import PATH_SETTINGS

CONFINEMENT_ENV = "FBETACUT_CONFINEMENT"

# A Dask scheduler sends pickles, a driver's options can name a library, and each of them is
# where credentials go.
_CONNECTIONS = ("scheduler", "database", "storage")
# Other protocols of fsspec can chain file systems or render templates.
_PLAIN_STORES = ("s3", "s3a", "gs", "gcs", "az", "abfs", "abfss", "http", "https")


class Confinement(BaseModel):
    """`forms` holds the job's settings by flow. `places` is None where paths are free."""

    forms: dict[str, dict[str, Any]]
    places: list[str] | None

    @classmethod
    def of(cls, job: Job) -> Self:
        kept = {"model", "webhook_env", *_CONNECTIONS, *PATH_SETTINGS}
        forms = {flow: {k: v for k, v in job.form(flow).items() if k in kept} for flow in DEPLOYED}
        return cls(forms=forms, places=job.values.get("confine"))

    def check(self, flow: str, settings: Section) -> None:
        given, own = settings.model_dump(mode="json", exclude_none=True), self.forms[flow]
        fixed = _CONNECTIONS if self.places is None else (*_CONNECTIONS, "model", "webhook_env")
        for name in fixed:
            if given.get(name) != own.get(name):
                raise InputError(f"A run cannot change {name}. Set it in the job file.")
        named = [
            form[name] for form in self.forms.values() for name in PATH_SETTINGS if name in form
        ]
        for name in PATH_SETTINGS:
            if name in given and given[name] != own.get(name):
                self._check_location(name, given[name], named)

    def _check_location(self, name: str, location: str, named: list[str]) -> None:
        if location.startswith(SQL):
            if location not in named:
                raise InputError(
                    f"A run cannot bring its own query or table for {name}. Name it in the job "
                    "file, or put the query into a .sql file."
                )
            return
        # A date's format can hold anything but its digits.
        location = fill_date(location, dt.date.today())
        protocols = {*_PLAIN_STORES, *(each.partition("://")[0] for each in named)}
        if is_remote(location) and (
            location.partition("://")[0] not in protocols or "::" in location
        ):
            raise InputError(f"A run cannot bring this kind of store for {name}. Use the job file.")
        if self.places is not None and not any(_is_within(location, at) for at in self.places):
            raise InputError(
                f"{name} is {location}, but the job confines its runs to its own paths"
                + "".join(f" and {place}" for place in self.places)
                + ". Give a full path there, or add the folder to confine in the job file."
            )


def environment_of(jobs: Sequence[Job]) -> dict[str, str]:
    return {CONFINEMENT_ENV: json.dumps({j.model: Confinement.of(j).model_dump() for j in jobs})}


def _is_within(location: str, place: str) -> bool:
    if re.search(r"(?i)(^|[/\\#])(\.|%2e){2}($|[/\\#])", location):
        return False
    if is_remote(location) or is_remote(place):
        return location.startswith(f"{place.rstrip('/')}/")
    # With and without a sheet's name, since either may be a link that leads out.
    paths = {location, location.rpartition("#")[0] or location}
    real = os.path.realpath(place)
    return all(
        Path(p).is_absolute() and Path(os.path.realpath(p)).is_relative_to(real) for p in paths
    )
