"""Which version is live, and how it came to be."""

import datetime as dt

from fbetacut.reports.terminal import console, table
from fbetacut.reports.wording import decimal, f_name
from fbetacut.schemas.results.commands import ChampionResult, StatusResult, VersionStatus

_LATEST = 10
_PINNED = " It is pinned: no run replaces it until `fbetacut unpin` or `fbetacut promote`."


def champion_sentence(result: ChampionResult) -> str:
    if result.champion is None:
        return f"Model {result.model} has no champion."
    replaced = result.previous not in (None, result.champion)
    further = (
        f" To go back further: fbetacut rollback --from-version {result.champion} "
        f"--model {result.model}"
    )
    return (
        f"Version {result.champion} of {result.model} is live"
        + (f" in place of version {result.previous}" if replaced else "")
        + f", with the threshold {decimal(result.threshold)}."
        + (_PINNED if result.pinned else "")
        + (further if result.pinned and result.champion > 1 else "")
    )


def show_champion(result: ChampionResult) -> None:
    console().print(champion_sentence(result), style="bold")


def show_status(result: StatusResult) -> None:
    out = console()
    if not result.versions:
        others = ", ".join(result.other_models)
        remedy = f"Pass --model with one of: {others}." if others else "Next: fbetacut train"
        out.print(f"Model {result.model} has no version yet. {remedy}")
        return
    live = f"version {result.champion} is live" if result.champion else "no version is live"
    out.print(f"Model {result.model}: {live}.{_PINNED if result.pinned else ''}", style="bold")

    latest = result.versions[-_LATEST:]
    shown = [v for v in result.versions if v in latest or v.version == result.champion]
    header = ["Version", "Created (UTC)", "State", "Threshold", "Expected", "Measured"]
    out.print(table([header, *map(_row, shown)], numbers_from=3), soft_wrap=False)
    for change in result.history[-_LATEST:]:
        out.print(f"{_minute(change.time)}  {change.action} {change.version}: {change.reason}")
    if max(len(result.versions), len(result.history)) > _LATEST:
        out.print("These are the latest; --json has them all.", style="dim")


def _row(found: VersionStatus) -> list[str]:
    scores = (
        "" if score is None else f"{f_name(found.beta or 1)} {decimal(score)}"
        for score in (found.expected_fscore, found.fscore)
    )
    threshold = "" if found.threshold is None else decimal(found.threshold)
    return [str(found.version), _minute(found.created), found.state, threshold, *scores]


def _minute(time: dt.datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M}"
