"""Write a report's files to a folder that the user chose, replacing only an earlier report."""

import datetime as dt
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from fbetacut.core.theory.trials import TrialResult
from fbetacut.errors import InputError
from fbetacut.io.atomic import replacing
from fbetacut.io.storage.overwriting import check_apart
from fbetacut.schemas.settings.job import JobPaths

_BEGINNINGS = {
    "report.html": b"<title>How fast the excess F-score falls</title>",
    "trials.csv": ",".join(TrialResult._fields).encode(),
}
_PLOTS = ("rates", "bisection", "pool_excess", "pool_threshold_error", "lightgbm")
STUDY_FILES: Sequence[str] = (*_BEGINNINGS, *(f"plots/{name}.png" for name in _PLOTS))


def prepare_folder(folder: str) -> None:
    if "://" in folder:
        raise InputError(f"{folder} is an address. Give --out a folder on this machine.")
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"The folder {folder} cannot be made: {error.strerror}. Choose another --out."
        ) from None
    if not os.access(folder, os.W_OK):
        raise InputError(f"The folder {folder} cannot be written. Choose another --out.")


def write_files(folder: str, files: Mapping[str, str | bytes]) -> None:
    for name, content in files.items():
        with replacing(Path(folder, name)) as draft:
            draft.write_bytes(content.encode() if isinstance(content, str) else content)


def check_study_folder(folder: str, job: JobPaths, overwrite: bool) -> None:
    """A plot is known to be a study's by the report beside it."""
    for name in STUDY_FILES:
        check_apart(str(path := Path(folder, name)), job, dt.date.today())
        witness = name if name in _BEGINNINGS else "report.html"
        is_there = os.path.exists(path)  # noqa: PTH110 (Path's raises where it may not look)
        if is_there and not (overwrite or _holds(Path(folder, witness), _BEGINNINGS[witness])):
            raise InputError(
                f"{path} exists, and no study wrote it. Choose another --out, or pass --overwrite "
                "to replace it."
            )


def _holds(path: Path, mark: bytes) -> bool:
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return mark in file.read(1000)
    except OSError:
        return False
