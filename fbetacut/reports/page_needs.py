"""What is live, and what of a model needs a person now."""

import datetime as dt
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile

from fbetacut.reports.page_notes import AGAIN, Ending, Labels, read_notes
from fbetacut.reports.summary import Step, Summary
from fbetacut.reports.train_wording import TOLD_BY_THE_GATE
from fbetacut.reports.wording import minute
from fbetacut.schemas.results.commands import StatusResult, VersionStatus
from fbetacut.schemas.results.history import Change

# The others are started by a person, who sees them fail.
_SCHEDULED = ("score", "train", "rethreshold", "audit", "select")
_REFUSALS_IN_A_ROW = 3


@dataclass(frozen=True)
class Facts:
    """`status` has only the champion and the latest versions."""

    status: StatusResult
    notes: Mapping[str, str]

    @cached_property
    def endings(self) -> dict[str, Ending]:
        """Of each flow, the latest run that did not fail."""
        return {each.flow: each for each in read_notes(self.notes, "last", Ending)}

    @cached_property
    def failures(self) -> dict[str, Ending]:
        """Those that no run of the flow has made up for since."""
        found = read_notes(self.notes, "failed", Ending)
        return {each.flow: each for each in found if not self.has_run(each.flow, each.time)}

    @property
    def champion(self) -> VersionStatus | None:
        return next((v for v in self.status.versions if v.version == self.status.champion), None)

    @property
    def went_live(self) -> Change | None:
        """None where the alias was moved outside fbetacut, at a time that nobody noted."""
        moves = [c for c in self.status.history if c.action in ("promote", "rollback", "find")]
        last = moves[-1] if moves and moves[-1].champion == self.status.champion else None
        return last if last and last.action != "find" else None

    def has_run(self, flow: str, since: dt.datetime) -> bool:
        return any(e.time > since for e in map(self.endings.get, (flow, flow + AGAIN)) if e)

    def has_other_scores(self, since: dt.datetime) -> bool:
        """Whether another model has gone live. A new threshold alone mends no forecast."""
        trained = {v.version for v in self.status.versions if v.flow != "rethreshold"}
        trained |= {each.version for each in read_notes(self.notes, "labels", Labels)}
        later = (change for change in self.status.history if change.time > since)
        return any(
            c.action == "rollback" or (c.action == "promote" and c.version in trained)
            for c in later
        )


def needs(facts: Facts) -> Sequence[Summary]:
    """The gravest first."""
    found = [*_failures(facts), *_audit(facts), *_registry(facts), *_rows_and_sheets(facts)]
    return sorted(found, key=lambda need: need.tone != "alarm")


def _failures(facts: Facts) -> Iterator[Summary]:
    for flow in _SCHEDULED:
        if (failed := facts.failures.get(flow)) is None:
            continue
        if flow in ("rethreshold", "select") and facts.has_run("train", failed.time):
            continue
        again = Step(f"Mend the cause, and run {flow} again.")
        headline = f"The {flow} run of {minute(failed.time)} UTC failed."
        yield replace(failed.summary, headline=headline, steps=[again])


def _audit(facts: Facts) -> Iterator[Summary]:
    audit = facts.endings.get("audit")
    is_telling = audit and audit.labeled and audit.summary.tone != "good"
    if audit and is_telling and not facts.has_other_scores(audit.time):
        yield audit.summary


def _registry(facts: Facts) -> Iterator[Summary]:
    status, model, train = facts.status, facts.status.model, facts.endings.get("train")
    if status.champion is None:
        promote = Step.run("Make a version live.", model, "promote", "VERSION")
        if train and train.summary.tone != "good":
            yield replace(train.summary, lines=train.summary.lines[:2])
        else:
            yield Summary(
                "attention", "No version is live, so nothing can be scored.", steps=[promote]
            )
        return
    later = [v for v in status.versions if v.version > status.champion]
    if status.pinned:
        held = [v.version for v in later if v.state == "held"]
        lines = [f"Version {number} has passed the gate, and is held back." for number in held[-1:]]
        unpin = Step.run("When the cause is mended, let new versions go live.", model, "unpin")
        headline = f"Version {status.champion} is pinned, so no retraining goes live."
        yield Summary("attention", headline, lines, [unpin])
    if train and train.verdict in TOLD_BY_THE_GATE and not facts.has_other_scores(train.time):
        yield train.summary
        return
    trained = [v for v in reversed(status.versions) if v.flow == "train"]
    if len(refused := [*takewhile(lambda v: v.state == "refused", trained)]) >= _REFUSALS_IN_A_ROW:
        headline = f"The latest {len(refused)} trainings were all refused, so the model is ageing."
        look = Step("Read the gate's reasons below. Mend the data, or promote one all the same.")
        yield Summary("attention", headline, steps=[look])


def _rows_and_sheets(facts: Facts) -> Iterator[Summary]:
    if (score := facts.endings.get("score")) and score.summary.tone != "good":
        lines = [score.summary.headline, *score.summary.lines]
        yield Summary(
            "attention", "The latest scoring left rows out.", lines, score.summary.steps[1:]
        )
    sheet = facts.endings.get("select")
    if sheet and not any(facts.has_run(flow, sheet.time) for flow in ("train", "audit")):
        lines = [sheet.summary.headline]
        yield Summary("attention", "A sheet waits for its labels.", lines, sheet.summary.steps)
