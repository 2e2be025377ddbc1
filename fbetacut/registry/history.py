"""Keep a model's history in the registry, in step with its `champion` alias."""

import datetime as dt
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import takewhile

from pydantic import ValidationError

from fbetacut.errors import InputError
from fbetacut.io.secrets import redact
from fbetacut.registry.lock import Claim, is_locked, registry_lock
from fbetacut.registry.shown_state import show_state
from fbetacut.registry.versions import Registry, Version
from fbetacut.schemas.results.history import HISTORY_FORMAT, Action, Change, History

_PREFIX = "change."
_MAX_REASON_LENGTH = 1500
_LOOKS, _SECONDS_BETWEEN_LOOKS = 10, 0.2
_INTERRUPTED = "Its run was cut off before the verdict was recorded. Run it again."


class HistoryStore:
    """Each change is a tag of the version that it is about. Only a lock's holder may write.

    The alias decides. A change that moves it is first written as not done, so that a reader can
    tell from the alias whether a process that was killed in between had made it or not.
    People delete bad versions, so what sets or lifts a pin is copied to others.
    """

    def __init__(self, registry: Registry, claim: Claim | None = None) -> None:
        self.registry, self._claim = registry, claim
        self.champion = registry.champion_number()
        self.versions = {version.number: version for version in registry.versions()}
        self._found = _stored_changes(self.versions)
        self._changes = list(self._found)
        self.recovered: Change | None = None
        if self._changes and not self._changes[-1].done:
            last = self._changes.pop()
            if last.champion == self.champion:
                self.recovered = last
                self._store(last.model_copy(update={"done": True}))
            else:
                self.note("interrupt", last.version, f"A {last.action} was cut off, to no effect.")
        if self.champion != self.history.champion and self.versions:
            number = self.champion or max(self.versions)
            reason = "The alias was changed outside fbetacut."
            self._store(self._next("find", number, reason, self.champion, self.history.pinned))

    @property
    def history(self) -> History:
        return History(tuple(self._changes))

    @property
    def was_mended(self) -> bool:
        return self._changes != self._found

    def note(self, action: Action, version: int, reason: str, pinned: bool | None = None) -> None:
        """Record what leaves the champion as it is."""
        pinned = self.history.pinned if pinned is None else pinned
        self._store(self._next(action, version, reason, self.history.champion, pinned))

    def move(self, action: Action, version: int, reason: str, champion: int, pinned: bool) -> None:
        change = self._next(action, version, reason, champion, pinned)
        self._write(change.model_copy(update={"done": False}))
        self.registry.set_champion(champion)
        self.champion = champion
        self._store(change)

    def close_undecided(self) -> None:
        """Versions are registered and decided under one lock, so its next holder sees no other."""
        history = self.history
        decided = {change.version for change in history.changes}
        for number, version in self.versions.items():
            if version.is_ours and number not in decided and number != history.champion:
                self.note("interrupt", number, _INTERRUPTED)

    def _next(
        self, action: Action, version: int, reason: str, champion: int | None, pinned: bool
    ) -> Change:
        # A machine whose clock is behind must not put a change before the last one, or a copy.
        copied = [stored.created for stored in self.versions.values() if stored.is_copy]
        now = max([dt.datetime.now(dt.UTC), *copied, *(c.time for c in self._changes[-1:])])
        return Change(
            sequence=self._changes[-1].sequence + 1 if self._changes else 1,
            time=now,
            action=action,
            version=version,
            champion=champion,
            pinned=pinned,
            reason=redact(reason)[:_MAX_REASON_LENGTH],
        )

    def _store(self, change: Change) -> None:
        if self._claim is not None:
            self._write(change)
        self._changes.append(change)

    def _write(self, change: Change) -> None:
        assert self._claim is not None
        self._claim.confirm()
        key, text = f"{_PREFIX}{change.sequence}", change.model_dump_json()
        for number in self._keepers(change):
            self.registry.tag(number, key, text)
        self.registry.tag(change.version, key, text)

    def _keepers(self, change: Change) -> set[int]:
        """Of copies: the version that a rollback pins, or all that tell of a pin that is lifted."""
        if not change.done:
            return set()
        if change.pinned:
            keepers = {change.champion} if change.action == "rollback" else set()
        else:
            pinned = takewhile(lambda earlier: earlier.pinned, reversed(self._changes))
            keepers = {number for each in pinned for number in (each.version, each.champion)}
        return {number for number in self.versions if number in keepers} - {change.version}


@contextmanager
def open_history(registry: Registry) -> Iterator[HistoryStore]:
    """Take the lock, and mend what a killed process left. The UI then shows what has changed."""
    with registry_lock(registry) as claim:
        stored = HistoryStore(registry, claim)
        stored.close_undecided()
        yield stored
        show_state(registry, stored.history)


def read_history(registry: Registry) -> HistoryStore:
    """Without the lock. A change that is under way must not pass for one that was cut off."""

    def mended() -> HistoryStore:
        (stored := HistoryStore(registry)).close_undecided()
        return stored

    for _ in range(_LOOKS):
        if not (stored := mended()).was_mended:
            return stored
        if not is_locked(registry) and _gist(mended()) == _gist(stored):
            return stored
        time.sleep(_SECONDS_BETWEEN_LOOKS)
    return HistoryStore(registry)


def _gist(stored: HistoryStore) -> list[tuple[Action, int]]:
    return [(change.action, change.version) for change in stored.history.changes]


def _stored_changes(versions: Mapping[int, Version]) -> list[Change]:
    """In order. A copy counts only where its original is gone."""
    found: dict[tuple[int, int], Change] = {}
    for number, version in versions.items():
        for change in _changes(version):
            if change.version == number or change.version not in versions:
                found[change.sequence, change.version] = change
    return [found[key] for key in sorted(found)]


def _changes(version: Version) -> Iterator[Change]:
    """Without those that came along when it was copied from another version."""
    for key, text in version.tags.items():
        if key.startswith(_PREFIX):
            try:
                change = Change.model_validate_json(text)
            except ValidationError:
                change = None
            if change is None or change.format > HISTORY_FORMAT:
                raise InputError(
                    f"The tag {key} of {version} is damaged, or from a newer fbetacut. "
                    "Upgrade fbetacut, or delete the tag in MLflow."
                )
            if not version.is_copy or change.time >= version.created:
                yield change
