"""Which version is live, and how it came to be."""

from fbetacut.reports.summary import Step, Summary
from fbetacut.reports.terminal import console, show, table
from fbetacut.reports.wording import change_sentence, decimal, f_name, minute
from fbetacut.schemas.results.commands import ChampionResult, StatusResult, VersionStatus

_LATEST = 10
_PINNED = " It is pinned: no run replaces it until `fbetacut unpin` or `fbetacut promote`."


def summarise(result: ChampionResult) -> Summary:
    model, champion = result.model, result.champion
    if champion is None:
        choose = Step.run("Make one live.", model, "promote", "VERSION")
        return Summary("attention", f"No version of {model} is live.", steps=[choose])
    replaced = result.previous not in (None, champion)
    headline = (
        f"Version {champion} of {model} is live"
        + (f" in place of version {result.previous}" if replaced else "")
        + f", with the threshold {decimal(result.threshold)}."
    )
    change = change_sentence(result.before, result.after)
    if not result.pinned:
        free = "No pin holds it, so a new version that passes the gate will replace it."
        done = Step("Nothing is needed: the next scoring run uses it.")
        return Summary("good", headline, [change, free], [done])
    steps = [Step.run("When the cause is mended, let new versions go live again.", model, "unpin")]
    if champion > 1:
        steps.append(
            Step.run("Or go back further.", model, "rollback", f"--from-version {champion}")
        )
    return Summary("good", headline, [change, "It is pinned, so no run replaces it."], steps)


def show_champion(result: ChampionResult) -> None:
    show(summarise(result))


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
    out.print(table([header, *map(version_row, shown)], numbers_from=3), soft_wrap=False)
    for change in result.history[-_LATEST:]:
        out.print(f"{minute(change.time)}  {change.action} {change.version}: {change.reason}")
    if max(len(result.versions), len(result.history)) > _LATEST:
        out.print("These are the latest; --json has them all.", style="dim")
    if result.page:
        out.print(f"\nThe model's page: {result.page}")


def version_row(found: VersionStatus) -> list[str]:
    scores = (
        "" if score is None else f"{f_name(found.beta or 1)} {decimal(score)}"
        for score in (found.expected_fscore, found.fscore)
    )
    threshold = "" if found.threshold is None else decimal(found.threshold)
    return [str(found.version), minute(found.created), found.state, threshold, *scores]
