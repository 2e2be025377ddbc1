"""Everything that changes which version is live."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from fbetacut.core.figures import Figures
from fbetacut.core.gate.verdict import Verdict
from fbetacut.errors import InputError
from fbetacut.registry.history import HistoryStore, open_history, read_history
from fbetacut.registry.origin import Origin
from fbetacut.registry.request import Request, minute
from fbetacut.registry.runs import Run
from fbetacut.registry.version_rule import rule_of
from fbetacut.registry.versions import Registry, Version
from fbetacut.reports.wording import change_sentence
from fbetacut.schemas.results.commands import (
    ChampionResult,
    StatusResult,
    VersionRule,
    VersionStatus,
)
from fbetacut.schemas.results.history import Action, Change, History, State

Judge = Callable[[Version | None], Verdict]
_SHOWN_METRICS = ("threshold", "beta", "expected_fscore", "fscore")


@dataclass(frozen=True)
class Promotion:
    """`verdict` is None where the run was unchanged, and `version` then an earlier run's."""

    version: Version
    promoted: bool
    refused: bool
    reason: str
    state: State
    champion: int | None
    verdict: Verdict | None = None
    before: VersionRule | None = None


def find_unchanged(stored: HistoryStore, origin: Origin) -> Promotion | None:
    """The champion, or this flow's latest version, if it came from the same data and settings."""
    history = stored.history
    same_flow = [v for v in stored.versions.values() if v.is_ours and v.tags["flow"] == origin.flow]
    live = [v for v in same_flow if v.number == stored.champion]
    for version in [] if origin.forced else [*live, *same_flow[-1:]]:
        state = history.state(version.number)
        is_settled = state not in ("interrupted", "undecided") and (
            state != "held" or history.pinned
        )
        if is_settled and version.tags.get("digest") == origin.digest:
            reason = (
                f"Data and settings are as for version {version.number} ({state}), so nothing "
                "was registered. --force runs all the same."
            )
            return Promotion(
                version, False, state in ("refused", "held"), reason, state, stored.champion
            )
    return None


def submit(
    registry: Registry,
    run: Run,
    origin: Origin,
    metrics: Mapping[str, float],
    judge: Judge,
    describe: Callable[[Version], VersionRule | None] = rule_of,
    figures: Figures | None = None,
) -> Promotion:
    """Register the run's model, and make it the champion if the judge and any pin allow.

    The reason sets its `figures` against what `describe` says of the champion.
    """
    registry.create()
    tags = origin.tags() | {name: repr(metrics[name]) for name in _SHOWN_METRICS if name in metrics}
    while True:
        champion = registry.champion()
        verdict = judge(champion)  # before the lock, so that a rollback never waits for it
        before = describe(champion) if champion else None
        with open_history(registry) as stored:
            if unchanged := find_unchanged(stored, origin):
                return unchanged
            if stored.champion == (champion and champion.number):
                version = registry.register(run, tags)
                after = VersionRule.of(version.number, figures) if figures else None
                settled = _settle(stored, version, verdict, change_sentence(before, after))
                return replace(settled, before=before)


def promote(
    registry: Registry, number: int, reason: str | None = None, request: Request | None = None
) -> ChampionResult:
    registry.version(number).load()  # what cannot be loaded must not go live
    with open_history(registry) as stored:
        previous = stored.champion
        if previous != number or stored.history.pinned:
            if request:
                request.check_current("promotion", registry.model, stored.history)
            stored.move("promote", number, reason or "Promoted by hand.", number, pinned=False)
        return _result(stored, previous)


def rollback(
    registry: Registry,
    reason: str | None = None,
    from_version: int | None = None,
    request: Request | None = None,
) -> ChampionResult:
    """Back to the champion before this one, which stays until `unpin` or `promote`.

    Nothing tells a repeat from a wish for a second step, so that step must name its version.
    """
    asked, current = request or Request.now(), registry.resolve(from_version).number
    with open_history(registry) as stored:
        history, last = stored.history, stored.history.last_rollback
        if from_version and history.ends_in_rollback_of(current):
            return _result(stored, current)
        if not from_version and last and _is_repeat(asked, last, stored):
            return _result(stored, last.version)
        if request:
            request.check_current("rollback", registry.model, history)
        if stored.champion != current:
            raise InputError(
                f"Version {current} is not the champion now. Look at "
                f"`fbetacut status --model {registry.model}`, and roll back again if need be."
            )
        earlier = [n for n in history.predecessors() if n in stored.versions]
        if not earlier:
            raise InputError(
                f"Version {current} of {registry.model!r} has no earlier champion to go back to. "
                f"Choose any version with `fbetacut promote VERSION --model {registry.model}`."
            )
        if not from_version and last and history.pinned:
            raise InputError(
                f"{registry.model!r} was rolled back already, from version {last.version} to "
                f"{current} at {minute(last.time)}, so nothing was changed. To go back further, to "
                f"version {earlier[0]}, run `fbetacut rollback --from-version {current} --model "
                f"{registry.model}`."
            )
        stored.versions[earlier[0]].load()
        stored.move("rollback", current, reason or "Rolled back by hand.", earlier[0], pinned=True)
        return _result(stored, current)


def unpin(
    registry: Registry, reason: str | None = None, request: Request | None = None
) -> ChampionResult:
    registry.require()
    with open_history(registry) as stored:
        if stored.history.pinned:
            if request:
                request.check_current("lifting of the pin", registry.model, stored.history)
            number = stored.champion or max(stored.versions)
            stored.note("unpin", number, reason or "Unpinned by hand.", pinned=False)
        return _result(stored, stored.champion)


def status(registry: Registry) -> StatusResult:
    """Writes nothing, and takes no lock."""
    stored = read_history(registry)
    history = stored.history
    versions = [
        VersionStatus(
            version=number,
            state=history.state(number),
            reason=last.reason if (last := history.last_word(number)) else None,
            created=version.created,
            run_id=version.run_id,
            flow=version.tags.get("flow"),
            **_shown(version.tags),
        )
        for number, version in stored.versions.items()
    ]
    return StatusResult(
        model=registry.model,
        champion=stored.champion,
        pinned=history.pinned,
        versions=versions,
        history=list(history.changes),
        other_models=[] if versions else registry.other_models(),
    )


def _is_repeat(request: Request, last: Change, stored: HistoryStore) -> bool:
    """Whether the last rollback did what was asked, before the person could know of it."""
    if stored.recovered and stored.recovered.sequence == last.sequence:
        return True  # it was cut off before it could say so
    seen = History(tuple(c for c in stored.history.changes if c.time <= request.made))
    return last.time > request.made and seen.champion == last.version


def _settle(stored: HistoryStore, version: Version, verdict: Verdict, change: str) -> Promotion:
    number, reason = version.number, f"{verdict.reason} {change}".strip()
    if verdict.passed and not stored.history.pinned:
        stored.move("promote", number, reason, number, pinned=False)
        message = f"Version {number} is the champion. {reason}"
        return Promotion(version, True, False, message, "champion", number, verdict)

    action: Action = "hold" if verdict.passed else "refuse"
    if action == "hold":
        reason = f"A rollback has pinned the champion, until `fbetacut unpin`. {reason}"
    stored.note(action, number, reason)
    stays = f"version {stored.champion} stays" if stored.champion else "no version is"
    message = (
        f"Version {number} was not promoted, and {stays} live. {reason} "
        f"To overrule: fbetacut promote {number} --model {version.model}"
    )
    state = stored.history.state(number)
    return Promotion(version, False, True, message, state, stored.champion, verdict)


def _result(stored: HistoryStore, previous: int | None) -> ChampionResult:
    tags = stored.versions[stored.champion].tags if stored.champion else {}
    moved = [stored.versions.get(n or 0) for n in (previous, stored.champion)]
    before, after = (None, None) if previous == stored.champion else map(rule_of, moved)
    return ChampionResult(
        model=stored.registry.model,
        champion=stored.champion,
        previous=previous,
        pinned=stored.history.pinned,
        threshold=_shown(tags)["threshold"],
        before=before,
        after=after,
    )


def _shown(tags: Mapping[str, str]) -> dict[str, float | None]:
    return {name: float(tags[name]) if name in tags else None for name in _SHOWN_METRICS}
