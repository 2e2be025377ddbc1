"""An id's decisions, for the terminal."""

from fbetacut.reports.terminal import console, table
from fbetacut.reports.wording import decimal
from fbetacut.schemas.results.commands import ExplainedDecision, ExplainResult

_LONGEST = 200


def show_explanation(result: ExplainResult) -> None:
    out = console()
    for decision in result.decisions:
        fate = "flagged" if decision.flag else "not flagged"
        out.print(
            f"\n{result.id} was {fate} on {decision.time:%Y-%m-%d %H:%M} UTC by version "
            f"{decision.version} of {result.model}.",
            style="bold",
        )
        weight = "" if decision.weight is None else f" Its weight was {decision.weight:,.10g}."
        out.print(
            f"It scored {decimal(decision.score)} against a threshold of "
            f"{decimal(decision.threshold)}, in {decision.source}.{weight}"
        )
        if remarks := " ".join(filter(None, [_replay(decision), decision.note])):
            out.print(remarks)
        if decision.reasons:
            rows = [
                [r.feature, _plain(r.shown), _plain(r.typical or ""), f"{r.contribution:+.2f}"]
                for r in decision.reasons
            ]
            header = ["Column", "Value", "Typically", "Log-odds"]
            out.print(table([header, *rows], numbers_from=3), soft_wrap=False)
        for reason in (each for each in decision.reasons if each.words):
            out.print(
                f"Words in {reason.feature} that raised it: {_plain(', '.join(reason.words))}"
            )
    if result.has_earlier:
        out.print("\nThere are earlier decisions. For a day's, pass --date; for more, --last.")


def _replay(decision: ExplainedDecision) -> str | None:
    if decision.replayed_score is None:
        return None
    if decision.replayed:
        return "A replay from the recorded inputs gives the same score."
    return f"A replay from the recorded inputs gives another score, {decision.replayed_score!r}."


def _plain(text: str) -> str:
    """On one line, and without the signs that would steer a terminal."""
    shown = "".join(sign if sign.isprintable() else " " for sign in text[:_LONGEST])
    return shown + "…" * (len(text) > _LONGEST)
