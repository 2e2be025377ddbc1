"""Keep the names and tags that MLflow's UI shows in step with a model's history.

They are for people. Nothing is decided by them, and the next change mends what one has missed.
"""

import re
from contextlib import suppress
from typing import get_args

from mlflow.exceptions import MlflowException

from fbetacut.errors import InputError, ServiceError
from fbetacut.registry.faults import DeniedError
from fbetacut.registry.request import minute
from fbetacut.registry.versions import Registry, Version
from fbetacut.reports.wording import f_name
from fbetacut.schemas.results.history import Change, History, State

_MOVES = ("promote", "rollback", "find")
_OUR_WORDS = "|".join([*get_args(State), "live|live, pinned|promoted|failed|killed|cancelled"])
# On a version whose run could not be written to, by a user who may only read its experiment.
_BEHIND = "run_outdated"


def show_state(registry: Registry, history: History) -> None:
    with suppress(MlflowException, ServiceError):
        stored = registry.read()
        for key, value in _model_tags(history).items():
            if stored and stored.tags.get(key) != value:
                registry.client.set_registered_model_tag(registry.model, key, value)
        for version in reversed(registry.versions()):
            _show_version(registry, version, history)


def _show_version(registry: Registry, version: Version, history: History) -> None:
    number, state = version.number, str(history.state(version.number))
    if state == "champion":
        state = "live, pinned" if history.pinned else "live"
    tags = {"reason": _reason(number, history), "state": state}
    if tags.items() <= version.tags.items() and _BEHIND not in version.tags:
        return
    try:
        if version.is_ours:
            with suppress(InputError):  # its run is gone
                _show_run(version, tags)
    except DeniedError:
        registry.tag(number, _BEHIND, "true")
    else:
        if _BEHIND in version.tags:
            registry.client.delete_model_version_tag(registry.model, str(number), _BEHIND)
    for key, value in tags.items():
        registry.tag(number, key, value)


def _show_run(version: Version, tags: dict[str, str]) -> None:
    """A name that a person has given stays."""
    run, flow = version.run(), version.tags["flow"]
    info = run.client.get_run(run.id).info
    if info.lifecycle_stage != "active":
        return
    if re.fullmatch(rf"(v\d+ )?{flow}( F[\d.e-]+)?( ({_OUR_WORDS}))*", info.run_name):
        beta = f_name(float(version.tags.get("beta", 1)))
        run.rename(f"v{version.number} {flow} {beta} {tags['state']}")
    run.tag(tags)


def _model_tags(history: History) -> dict[str, str]:
    live = f"version {history.champion}" if history.champion else "none"
    rollbacks = [change for change in history.changes if change.action == "rollback"]
    pinned = "yes" if history.pinned else "no"
    if history.pinned and rollbacks:
        pinned = f"since {minute(rollbacks[-1].time)}: {rollbacks[-1].reason}"
    return {"live": live, "pinned": pinned}


def _reason(number: int, history: History) -> str:
    moves = [change for change in history.changes if change.action in _MOVES]
    own = [at for at, change in enumerate(moves) if change.champion == number]
    last, state = history.last_word(number), history.state(number)
    if own and state == "champion":
        return f"Live since {_told(moves[own[-1]])}"
    if own and state == "retired" and (later := moves[own[-1] + 1 :]):
        return f"Was live until {minute(later[0].time)}."
    if last is None:
        return "No verdict is recorded."
    if state == "held":
        overrule = "It goes live only if somebody promotes it."
        return f"Passed the gate at {minute(last.time)}, while a pin held. {overrule}"
    return f"{state.capitalize()} at {minute(last.time)}: {last.reason}"


def _told(change: Change) -> str:
    how = f", by the rollback of version {change.version}" if change.action == "rollback" else ""
    return f"{minute(change.time)}{how}: {change.reason}"
