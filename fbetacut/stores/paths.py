"""Turn a path from the settings into the files that it stands for."""

import datetime as dt
import glob
import re
from pathlib import Path

from fbetacut.errors import InputError

_DATE = re.compile(r"\{date(?P<days>[+-]\d{1,4})?(?::(?P<format>[^}]+))?\}")


def fill_date(path: str, date: dt.date) -> str:
    """{date}, {date-1} for the day before, and {date:%Y/%m} for another spelling."""

    def spell(match: re.Match[str]) -> str:
        day = date + dt.timedelta(days=int(match["days"] or 0))
        return day.strftime(match["format"] or "%Y-%m-%d")

    return _DATE.sub(spell, path)


def anchor(path: str, folder: Path) -> str:
    """An absolute path, so that it means the same in whichever process runs the flow."""
    return path if not path or "://" in path else str(folder.absolute() / Path(path).expanduser())


def matching_files(path: str) -> list[Path]:
    """A file that exists is taken literally, whatever characters its name holds."""
    if Path(path).is_file():
        return [Path(path)]
    if Path(path).is_dir():
        raise InputError(f"{path} is a folder. Name a file, or its files with {path}/*.csv.")
    root = next(folder for folder in Path(path).absolute().parents if folder.is_dir())
    pattern = str(Path(path).absolute().relative_to(root))
    found = [root / name for name in glob.glob(pattern, root_dir=root, recursive=True)]  # noqa: PTH207
    if files := sorted(file for file in found if file.is_file()):
        return files
    raise InputError(f"There is no file {path}. Check the path.")
