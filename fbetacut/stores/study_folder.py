"""Keep a study's copy of its report from replacing anything but an earlier study's."""

import datetime as dt
import os
from collections.abc import Sequence
from pathlib import Path

from fbetacut.core.theory.trials import Outcome
from fbetacut.errors import InputError
from fbetacut.schemas.job_paths import JobPaths
from fbetacut.stores.overlap import check_apart

_BEGINNINGS = {
    "report.html": b"<title>How fast the excess F-score falls</title>",
    "trials.csv": ",".join(Outcome._fields).encode(),
}
_PLOTS = ("rates", "bisection", "pool_excess", "pool_threshold_error", "lightgbm")
STUDY_FILES: Sequence[str] = (*_BEGINNINGS, *(f"plots/{name}.png" for name in _PLOTS))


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
