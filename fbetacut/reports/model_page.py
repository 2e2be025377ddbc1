"""The page of one model: what is live, how it does, and what needs a person."""

import datetime as dt
from collections import Counter
from dataclasses import dataclass, field

from fbetacut.core.base.findings import counted
from fbetacut.reports.charts import HEIGHT, WIDTH, Chart, against_forecast, bars
from fbetacut.reports.html import render
from fbetacut.reports.page_needs import Facts, needs
from fbetacut.reports.page_notes import SHOWN_DAYS, Batch, Labels, Period, Sheet, read_notes
from fbetacut.reports.status import version_row
from fbetacut.reports.summary import Rows, Summary
from fbetacut.reports.wording import decimal, f_name, minute, terms

_LATEST_CHANGES = 10
_DONE = {
    "promote": "went live",
    "refuse": "was refused",
    "hold": "was held back",
    "rollback": "was rolled back",
    "unpin": "was unpinned",
    "interrupt": "was interrupted",
    "find": "was found live",
}


@dataclass(frozen=True)
class Part:
    """`numbers` are those that the charts draw."""

    title: str
    paragraphs: list[str]
    charts: list[Chart] = field(default_factory=list)
    numbers: Rows = field(default_factory=list)


def model_page(facts: Facts) -> str:
    status, found = facts.status, needs(facts)
    header = ["Version", "Created (UTC)", "State", "Threshold", "Expected", "Measured"]
    latest = (facts.endings | facts.failures).values()
    return render(
        "model.html",
        title=status.model,
        renewed=minute(dt.datetime.now(dt.UTC)),
        live=_live(facts, len(found)),
        needs=found,
        parts=[_outcomes(facts), _alerts(facts), _labels(facts)],
        size=(WIDTH, HEIGHT),
        versions=[header, *map(version_row, reversed(status.versions))],
        changes=[
            (minute(c.time), f"Version {c.version} {_DONE[c.action]}.", c.reason)
            for c in reversed(status.history[-_LATEST_CHANGES:])
        ],
        runs=sorted(latest, key=lambda ending: ending.time, reverse=True),
        plots=[],
    )


def _live(facts: Facts, needed: int) -> Summary | None:
    """None if nothing is live, which the needs then say."""
    if (champion := facts.champion) is None:
        return None
    since, lines = "is live", []
    if change := facts.went_live:
        since = f"has been live since {minute(change.time)} UTC"
        if change.action == "rollback":
            lines.append(f"Version {change.version} was rolled back: {change.reason}")
    if champion.threshold is not None:
        lines.append(f"Its threshold is {decimal(champion.threshold)}.")
    lines.append("Nothing needs a person now." * (not needed))
    return Summary("good", f"Version {champion.version} {since}.", lines)


def _outcomes(facts: Facts) -> Part:
    audit, champion = facts.endings.get("audit"), facts.champion
    periods = read_notes(facts.notes, f"period.{audit.period}", Period) if audit else []
    beta = periods[-1].beta if periods else (champion and champion.beta) or 1
    title, f = "Forecast against outcome", f_name(beta)
    if not (audit and periods):
        return Part(title, ["No outcome is known yet. When labels arrive, run audit.", terms(beta)])
    alarms = {p.name for p in periods if f"alarm.{audit.period}.{p.name}" in facts.notes}
    series = {
        f: [(p.name, p.fscore) for p in periods if p.beta == beta],
        "Precision": [(p.name, p.precision) for p in periods],
    }
    caption = (
        "The line is the forecast, and the dot the outcome. Chance keeps nine dots in ten within "
        "the band." + " A red ring marks an alarm." * bool(alarms)
    )
    drawn = [
        against_forecast(f"{name} by {audit.period}", caption, figures, alarms)
        for name, figures in series.items()
        if any(figure.outcome is not None for _, figure in figures)
    ]
    numbers = [["Period", f, "Expected", "Precision", "Expected"]]
    for each in reversed(periods):
        figures = [each.fscore.outcome, each.fscore.expected] if each.beta == beta else [None] * 2
        figures += [each.precision.outcome, each.precision.expected]
        numbers.append([each.name, *("" if n is None else f"{n:.2f}" for n in figures)])
    latest = f"The audit of {minute(audit.time)} UTC said: {audit.summary.headline}"
    return Part(title, [latest, terms(beta)], drawn, numbers)


def _alerts(facts: Facts) -> Part:
    rows, flagged = Counter[dt.date](), Counter[dt.date]()
    for batch in read_notes(facts.notes, "batch", Batch):
        rows[batch.date] += batch.rows
        flagged[batch.date] += batch.flagged
    if not rows:
        return Part("Alerts a day", ["No scoring run has been noted yet."])
    last = max(rows)
    span = min((last - min(rows)).days + 1, SHOWN_DAYS)
    days = [last - dt.timedelta(back) for back in reversed(range(span))]
    scored = [day for day in days if day in rows]
    said = f"On {last}, {flagged[last]:,} of {counted(rows[last], 'row')} were flagged."
    if len(scored) > 1:
        mean = sum(flagged[day] for day in scored) / len(scored)
        said += f" Over {len(scored)} scored days, a day had {mean:,.0f} alerts on average."
    caption = "A gap is a day without scoring. A table that is scored twice on a day counts once."
    chart = bars("Alerts", caption, [(str(day), flagged.get(day)) for day in days])
    numbers = [[str(day), f"{flagged[day]:,}", f"{rows[day]:,}"] for day in reversed(scored)]
    return Part("Alerts a day", [said], [chart], [["Day", "Alerts", "Rows"], *numbers])


def _labels(facts: Facts) -> Part:
    trained, said = read_notes(facts.notes, "labels", Labels), []
    if trained:
        said.append(
            f"The latest training, version {trained[-1].version}, learned from "
            f"{counted(trained[-1].labels, 'label')}, {trained[-1].positives:,} of them positive."
        )
    if audit := facts.endings.get("audit"):
        said.append(f"The latest audit had labels for {counted(audit.labeled, 'scored row')}.")
    if sheets := read_notes(facts.notes, "sheet", Sheet):
        said.append(
            f"The latest sheet, round {sheets[-1].round} of {minute(sheets[-1].time)} UTC, asked "
            f"for {counted(sheets[-1].selected, 'label')}, to {sheets[-1].purpose}."
        )
    if len(trained) < 2:
        return Part("Labels", [" ".join(said) or "No training has been noted yet."])
    counts = [(f"v{each.version}", each.labels) for each in trained]
    chart = bars("Labels by version", "What each training learned from.", counts)
    numbers = [[str(n.version), f"{n.labels:,}", f"{n.positives:,}"] for n in reversed(trained)]
    return Part("Labels", [" ".join(said)], [chart], [["Version", "Labels", "Positive"], *numbers])
