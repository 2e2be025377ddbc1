"""What a table's location may be, and whether it lies in a folder or matches a job's path."""

import datetime as dt
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

SQL = "sql:"
# Where a run finds the frames of a call from Python, and leaves those that it returns.
MEMORY = "memory://"

_DATE = re.compile(r"\{date(?P<days>[+-]\d{1,4})?(?::(?P<format>[^}]+))?\}")
_ANY_DATE = re.compile(r"\{date.*?\}")
_CLIMBS = re.compile(r"(?i)(^|[/\\#])(\.|%2e){2}($|[/\\#])")


def is_query(location: str) -> bool:
    return location.startswith(SQL) or location.lower().endswith(".sql")


def is_remote(location: str) -> bool:
    return re.match(r"(\w+::)*[A-Za-z][\w+.-]+://", location) is not None


def is_chained(location: str) -> bool:
    """fsspec's way to put one store inside another, which no guard could see through."""
    return is_remote(location) and re.search(r"::[A-Za-z][\w+.-]+://", location) is not None


def is_part_folder(location: str) -> bool:
    """Of an output: whether it is a folder of Parquet files."""
    return location.endswith("/") and not location.startswith(SQL)


def part_name(number: int = 0, token: str = "0" * 8) -> str:
    """Of a file in such a folder. They sort in the order of their rows."""
    return f"part-{number:06}-{token}.parquet"


def written_at(location: str) -> list[str]:
    """What an output brings into being, and so might be read as an input."""
    return [location, location + part_name()] if is_part_folder(location) else [location]


def without_file_protocol(location: str) -> str:
    return re.sub(r"^(file|local)://(localhost(?=/))?", "", location)


def fill_date(path: str, date: dt.date) -> str:
    """{date}, {date-1} for the day before, and {date:%Y/%m} for another spelling."""

    def spell(match: re.Match[str]) -> str:
        day = date + dt.timedelta(days=int(match["days"] or 0))
        return day.strftime(match["format"] or "%Y-%m-%d")

    return path if path.startswith(SQL) else _DATE.sub(spell, path)


@dataclass(frozen=True)
class Places:
    """`real_paths` gives every local path that a location can lead to, its own first.

    `lands_in` tells whether a table would take in any of some files, as it does for a command.
    `stores` are the patterns of what fbetacut keeps in `home`.
    """

    real_paths: Callable[[str], Iterator[Path]]
    lands_in: Callable[[Iterable[str], str, dt.date], bool]
    home: Path
    stores: Sequence[str]

    def is_within(self, location: str, folders: Sequence[str]) -> bool:
        """Hidden files, such as .env and .git, are not in a folder unless they are listed."""
        if _CLIMBS.search(location):
            return False
        if is_remote(location):
            return any(location.startswith(f"{folder.rstrip('/')}/") for folder in folders)
        roots = [Path(self._real(folder)) for folder in folders if not is_remote(folder)]
        return Path(location).is_absolute() and all(
            any(_shows(root, Path(path)) for root in roots) for path in self._reached(location)
        )

    def is_among(self, location: str, paths: Sequence[str]) -> bool:
        """Whether it names nothing but what a job's paths name, on one day or another."""
        if _CLIMBS.search(location) or not Path(location).is_absolute():
            return False
        patterns = [self._real(_ANY_DATE.sub(_any_day, each)) for each in _files(paths)]
        return all(
            any(_matches(Path(path), Path(each)) for each in patterns)
            for path in self._reached(location)
        )

    def touches(self, location: str, paths: Sequence[str], date: dt.date) -> bool:
        """Whether it names any file that these paths, patterns or folders could take in."""
        reached = {location, *self._reached(location)}
        return any(self.lands_in(reached, each, date) for each in paths)

    def is_in_home(self, location: str, folders: Sequence[str]) -> bool:
        """Only its stores count where the job's own folder is the home, or lies in it."""
        home = Path(self._real(str(self.home)))
        is_jobs = any(Path(self._real(folder)).is_relative_to(home) for folder in folders)
        # A store may be a link to a larger disk.
        linked = [self._real(str(home / each)) for each in self.stores]
        for path in map(Path, self._reached(location)):
            if any(map(path.is_relative_to, linked)):
                return True
            if path.is_relative_to(home):
                entry = "".join(path.relative_to(home).parts[:1])
                if not is_jobs or any(fnmatch(entry, each) for each in self.stores):
                    return True
        return False

    def _real(self, location: str) -> str:
        return location.rstrip("/") if is_remote(location) else str(next(self.real_paths(location)))

    def _reached(self, location: str) -> Iterator[str]:
        if is_remote(location):
            yield location
            return
        # With and without a sheet's name, since either may be a link that leads out.
        for spelling in {location, location.rpartition("#")[0] or location}:
            yield from map(str, self.real_paths(spelling))


def _files(paths: Sequence[str]) -> list[str]:
    return [each for each in paths if not each.startswith(SQL)]


def _shows(root: Path, path: Path) -> bool:
    return path.is_relative_to(root) and not any(
        part.startswith(".") for part in path.relative_to(root).parts
    )


def _any_day(placeholder: re.Match[str]) -> str:
    """Digits only, or data/{date}.csv would stand for every table beside the job's own."""
    return re.sub(r"\d", "[0-9]", fill_date(placeholder[0], dt.date(2000, 11, 11)))


def _matches(path: Path, pattern: Path) -> bool:
    """Part by part, since a * of fnmatch would reach into subfolders."""
    is_alike = len(path.parts) == len(pattern.parts) and all(
        map(fnmatch, path.parts, pattern.parts)
    )
    return _shows(pattern, path) or (is_alike and not path.name.startswith("."))
