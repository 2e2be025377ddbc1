"""A person's request to change the champion, which may be carried out long after it was made."""

import datetime as dt
from dataclasses import dataclass
from typing import Self

from fbetacut.errors import InputError
from fbetacut.schemas.results.history import History

# Longer than a queue or a restart takes. After that, the person has seen it come to nothing.
_LATEST_START = dt.timedelta(hours=1)


@dataclass(frozen=True)
class Request:
    """`due` is None for a command, which waits in no queue."""

    made: dt.datetime
    due: dt.datetime | None = None

    @classmethod
    def now(cls) -> Self:
        return cls(dt.datetime.now(dt.UTC))

    def check_current(self, what: str, model: str, history: History) -> None:
        """Refuse to act on anything but what the person could see."""
        remedy = (
            f"Nothing was changed. Look at `fbetacut status --model {model}`, and ask again if "
            "need be."
        )
        # An alias that was moved in MLflow is dated when it is found, which is by this request.
        moves = ("promote", "rollback", "find") if self.due else ("promote", "rollback")
        asked = f"This {what} of {model!r} was asked for at {minute(self.made)}"
        if any(c.action in moves and c.time > self.made for c in history.changes):
            raise InputError(
                f"{asked}, and the champion has changed since, to version {history.champion}. "
                f"{remedy}"
            )
        if self.due and dt.datetime.now(dt.UTC) - self.due > _LATEST_START:
            raise InputError(f"{asked}, and has waited over an hour for its turn. {remedy}")


def minute(time: dt.datetime) -> str:
    return f"{time.astimezone(dt.UTC):%Y-%m-%d %H:%M} UTC"
