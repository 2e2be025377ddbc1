"""What a run that is started from Prefect may be told.

Whoever can start a run can set its parameters. So the job's own values reach the run by another
way, its runner's environment, and the parameters are held to them.
"""

import datetime as dt
import json
from collections.abc import Sequence
from typing import Any, Self

from pydantic import BaseModel, TypeAdapter

from fbetacut.core.base.section import Section
from fbetacut.errors import InputError
from fbetacut.schemas.settings.flow_table import FLOWS, deployed_flows
from fbetacut.schemas.settings.flows import DataSettings
from fbetacut.schemas.settings.job import VERDICT_SETTINGS, Job
from fbetacut.schemas.settings.locations import SQL, Places, fill_date, is_remote, written_at
from fbetacut.schemas.settings.markers import Fixed, PathRole, marked, path_settings

CONFINEMENT_ENV = "FBETACUT_CONFINEMENT"

# Other protocols of fsspec can chain file systems or render templates.
_PLAIN_STORES = ("s3", "s3a", "gs", "gcs", "az", "abfs", "abfss", "http", "https")


class Confinement(BaseModel):
    """`forms` holds the job's settings by flow, and `places` where else a run may read and write.

    A stored deployment may lack `places` and `file`. Its runs then have their own paths alone.
    """

    forms: dict[str, dict[str, Any]]
    places: list[str] | None
    file: str | None = None

    @classmethod
    def of(cls, job: Job) -> Self:
        forms = {}
        for flow in deployed_flows():
            kind = FLOWS[flow].settings
            kept = {*marked(kind, Fixed), *path_settings(kind), "version"}
            forms[flow] = {name: value for name, value in job.form(flow).items() if name in kept}
        places = job.values.get("confine", [str(job.file.parent)])
        return cls(forms=forms, places=places, file=str(job.file))

    def fixed(self, flow: str) -> dict[str, Any]:
        """The settings that no run may change."""
        return {name: self.forms[flow].get(name) for name in marked(FLOWS[flow].settings, Fixed)}

    def paths(self, *roles: PathRole) -> list[str]:
        """The job's own, with one of these roles or with any."""
        found = (
            form.get(name)
            for flow, form in self.forms.items()
            for name in path_settings(FLOWS[flow].settings, *roles)
        )
        return [*{path for path in found if path}]

    def values_of(self, name: str) -> list[str]:
        return [*{form[name] for form in self.forms.values() if form.get(name)}]

    def check(
        self,
        flow: str,
        settings: Section,
        places: Places,
        neighbours: Sequence["Confinement"] = (),
        due: dt.datetime | None = None,
    ) -> None:
        """`neighbours` are the jobs that are served with this one, and may share its folder."""
        given, fields = settings.model_dump(mode="json"), type(settings).model_fields
        for name, value in self.fixed(flow).items():
            # Validated, since a stored deployment lacks the settings that were added after it.
            own = value and TypeAdapter(fields[name].rebuild_annotation()).validate_python(value)
            if (getattr(settings, name) or None) != own:
                raise InputError(f"A run cannot change {name}. Set it in the job file.")
        clock = settings if isinstance(settings, DataSettings) else DataSettings()
        date, others = clock.run_time(due).date(), [job for job in neighbours if job != self]
        for name, role in marked(type(settings), PathRole).items():
            if given.get(name) and given[name] != self.forms[flow].get(name):
                # A date's format can spell anything, and a folder's name is used as it stands.
                for location in dict.fromkeys([fill_date(given[name], date), given[name]]):
                    self._check_kind(name, role, location)
                    if not location.startswith(SQL):
                        self._check_place(name, role, location, places)
                        jobs = [self._for_sheets() if flow == "select" else self, *others]
                        for path in written_at(location) if role is PathRole.OUTPUT else [location]:
                            _check_not_taken(name, role, path, places, jobs, date)

    def _for_sheets(self) -> Self:
        """A sheet may lie among the job's verdicts. It replaces no file that holds any."""
        forms = {
            flow: {name: value for name, value in form.items() if name not in VERDICT_SETTINGS}
            for flow, form in self.forms.items()
        }
        return self.model_copy(update={"forms": forms})

    def _check_kind(self, name: str, role: PathRole, location: str) -> None:
        own = self.paths(PathRole.INPUT if role is PathRole.INPUT else PathRole.OUTPUT)
        if location.startswith(SQL) and location not in own:
            raise InputError(
                f"A run cannot bring its own query or table for {name}. Name it in the job "
                "file, or put the query into a .sql file."
            )
        protocols = {*_PLAIN_STORES, *(each.partition("://")[0] for each in self.paths())}
        if is_remote(location) and (
            location.partition("://")[0] not in protocols or "::" in location
        ):
            raise InputError(f"A run cannot bring this kind of store for {name}. Use the job file.")

    def _check_place(self, name: str, role: PathRole, location: str, places: Places) -> None:
        own = self.values_of(name) if role is PathRole.STORE else self.paths(role)
        if location in own or places.is_among(location, own):
            return
        if not places.is_within(location, self.places or []):
            raise InputError(
                f"{name} is {location}, but the job confines its runs to its own paths"
                + "".join(f" and {place}" for place in self.places or [])
                + ". Give a path there that is not hidden, or list its folder under confine in "
                "the job file and run `fbetacut up` or `fbetacut deploy` again."
            )
        if places.is_in_home(location, self.places or []):
            raise InputError(
                f"{name} is {location}, which belongs to fbetacut's home. Choose another place."
            )


def environment_of(jobs: Sequence[Job]) -> dict[str, str]:
    return {CONFINEMENT_ENV: json.dumps({j.model: Confinement.of(j).model_dump() for j in jobs})}


def _check_not_taken(
    name: str, role: PathRole, location: str, places: Places, jobs: list[Confinement], date: dt.date
) -> None:
    def refuse(cause: str) -> InputError:
        return InputError(f"{name} is {location}, {cause}. Choose another name.")

    for job in jobs:
        # By the folders that we make there, since either setting may name the job's own folder.
        stores = [f"{each.rstrip('/')}/fbetacut-*" for each in job.values_of("work_folder")]
        model = job.forms["score"]["model"]
        stores += [f"{each.rstrip('/')}/{model}" for each in job.values_of("record_folder")]
        if places.touches(location, [*stores, *(f"{each}/**" for each in stores)], date):
            raise refuse("where a job keeps its decision record or its work")
        if role is not PathRole.INPUT:
            if job.file and places.touches(location, [job.file], date):
                raise refuse("which is a job file")
            if places.touches(location, job.paths(PathRole.INPUT), date):
                whose = "the job" if job is jobs[0] else f"the job {model!r}"
                raise refuse(f"which {whose} reads")
