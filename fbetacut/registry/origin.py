"""Where a version came from: enough to tell a repeated run, and older data from newer."""

import datetime as dt
import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self
from zoneinfo import ZoneInfo

from fbetacut import __version__
from fbetacut.core.figures import FIGURES_FORMAT
from fbetacut.schemas.settings.flows import VersionSettings
from fbetacut.schemas.settings.markers import path_settings

# Where and when the tables are found does not matter; what they hold does.
_NO_SAY: dict[str, Any] = dict.fromkeys(
    ["date", "timezone", "database", "storage", "webhook_env", "force"], True
) | {"learning": {"threads"}, "scheduler": True, "partition_rows": True}


@dataclass(frozen=True)
class Origin:
    """`date` is the run's, and `labels_date` that of the run which trained η̂, each in its zone.

    `due` is None where the date was stated.
    """

    flow: str
    model: str
    digest: str
    date: dt.date
    labels_date: dt.date
    trained_in: str
    forced: bool
    timezone: str = "UTC"
    labels_timezone: str = "UTC"
    due: dt.datetime | None = None

    @classmethod
    def of(
        cls,
        flow: str,
        run_id: str,
        settings: VersionSettings,
        time: dt.datetime,
        fingerprints: Mapping[str, str],
        parent: Mapping[str, str] | None = None,
    ) -> Self:
        """`parent` holds the tags of the version whose η̂ is kept."""
        kept = parent or {}
        paths = dict.fromkeys(path_settings(type(settings)), True)
        said = settings.model_dump(mode="json", exclude=_NO_SAY | paths)
        everything = [__version__, FIGURES_FORMAT, said, fingerprints, kept.get("trained_in")]
        digest = hashlib.sha256(json.dumps(everything, sort_keys=True).encode()).hexdigest()
        return cls(
            flow=flow,
            model=settings.model,
            digest=digest,
            date=time.date(),
            labels_date=dt.date.fromisoformat(kept.get("labels_date", str(time.date()))),
            trained_in=kept.get("trained_in", run_id),
            forced=settings.force,
            timezone=settings.timezone,
            labels_timezone=kept.get("labels_timezone", settings.timezone),
            due=None if settings.date else time,
        )

    def tags(self) -> dict[str, str]:
        names = (
            "flow",
            "digest",
            "date",
            "timezone",
            "labels_date",
            "labels_timezone",
            "trained_in",
        )
        return {name: str(getattr(self, name)) for name in names}

    def is_older_than(self, champion: Mapping[str, str]) -> str | None:
        """The champion's date, if it is later. New labels count for more than a newer pool."""
        of = "labels_" if self.flow == "train" else ""
        ours, theirs = self.date, champion.get(f"{of}date", "")
        if self.due and (zone := champion.get(f"{of}timezone")):  # it may be tomorrow there
            ours = max(ours, self.due.astimezone(ZoneInfo(zone)).date())
        return theirs if str(ours) < theirs else None
