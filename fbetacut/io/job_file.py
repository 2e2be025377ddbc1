"""Read and write job files."""

import os
import re
from pathlib import Path
from typing import Any

import yaml

from fbetacut.errors import InputError
from fbetacut.io.atomic import replacing
from fbetacut.io.storage.paths import anchor
from fbetacut.schemas.settings.flow_table import FLOWS, TOP_LEVEL, job_sections
from fbetacut.schemas.settings.job import Job
from fbetacut.schemas.settings.markers import path_settings


class _TextLoader(yaml.BaseLoader):
    """Leaves every value as text, for the settings model to type.

    YAML's own guesses would turn the label `no` into False and the code `010` into 8.
    """

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping: dict[Any, Any] = {}
        for key, value in node.value:
            if str(key.value) in mapping:
                raise yaml.MarkedYAMLError(
                    problem=f"{key.value!r} is set twice", problem_mark=key.start_mark
                )
            is_plain = isinstance(value, yaml.ScalarNode) and not value.style
            is_blank = is_plain and value.value in ("", "~", "null")
            mapping[str(key.value)] = None if is_blank else self.construct_object(value, deep=True)
        return mapping


def read_job(path: Path | None) -> Job:
    """Paths in the file are relative to it. No file is an empty job."""
    if path is None:
        return Job()
    try:
        with path.open("rb") as stream:
            values = yaml.load(stream, _TextLoader) or {}
    except OSError as error:
        raise InputError(f"The job file {path} cannot be read: {error.strerror}.") from None
    except yaml.YAMLError as error:
        raise InputError(
            f"The job file {path} is not valid YAML: {error}\n"
            "Put quotes around a value that begins with a sign such as * > { or @."
        ) from None
    if not isinstance(values, dict):
        raise InputError(f"The job file {path} must hold settings, such as 'target: churn'.")
    _anchor_paths(values, TOP_LEVEL, path.parent)
    for flow in job_sections():
        if isinstance(section := values.get(flow), dict):
            _anchor_paths(section, flow, path.parent)
    if (places := values.get("confine")) is not None:
        places = places if isinstance(places, list) else [places]
        if not all(isinstance(place, str) and place for place in places):
            raise InputError(f"{path}: confine must list folders, such as [data, s3://bucket/in].")
        values["confine"] = [anchor(place, path.parent) for place in places]
    return Job(values, str(path))


def _anchor_paths(section: dict[str, Any], flow: str, folder: Path) -> None:
    paths = path_settings(FLOWS[flow].settings)
    for key, value in [*section.items()]:
        if value is None:  # only within a group does a blank undo what is inherited
            del section[key]
        elif key in paths and isinstance(value, str):
            section[key] = anchor(value, folder)
        elif key == "text_encoder" and isinstance(value, str) and (folder / value).is_dir():
            section[key] = anchor(value, folder)  # or else it is a name on the hub
        elif key == "database" and isinstance(value, dict) and value.get("url"):
            value["url"] = _anchor_sqlite(str(value["url"]), folder)


def _anchor_sqlite(url: str, folder: Path) -> str:
    found = re.fullmatch(r"(sqlite[\w+]*:///)(.+)", url)
    return found[1] + anchor(found[2], folder) if found else url


def check_absent(path: Path) -> None:
    if path.exists():
        raise InputError(f"{path} exists already. Remove it, or choose another name with --out.")


def relative_to_job(location: str, job: Path) -> str:
    return (
        os.path.relpath(location, job.absolute().parent)
        if Path(location).is_absolute()
        else location
    )


def write_job(path: Path, text: str) -> None:
    try:
        with replacing(path) as draft:
            draft.write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(
            f"{path} cannot be written: {error.strerror}. Choose another --out."
        ) from None
