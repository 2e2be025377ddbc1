"""A scoring run, in the terminal and in Prefect."""

from fbetacut.core.base.findings import counted
from fbetacut.reports import markdown, terminal
from fbetacut.reports.summary import Step, Summary
from fbetacut.reports.weights import BY_WEIGHT, caught_sentence
from fbetacut.reports.wording import decimal
from fbetacut.schemas.results.commands import ScoreResult


def summarise(result: ScoreResult) -> Summary:
    cut = "their segment's threshold" if result.segment_thresholds else decimal(result.threshold)
    which = BY_WEIGHT if result.by_weight else f"score above {cut}"
    headline = (
        f"Flagged {result.flagged:,} of {counted(result.rows, 'row')} with version "
        f"{result.version} of {result.model} ({which})."
    )
    lines = [caught_sentence(result.expected_weight_caught, result.expected_weight_missed)]
    if result.rejected:
        lines.append(f"Not scored, since they cannot be read: {counted(result.rejected, 'row')}.")
    if result.reviewed:
        reviewed = counted(result.reviewed, "row")
        lines.append(f"Not flagged again, since they have a verdict: {reviewed}.")
    if result.trial:
        lines.append(f"This was a trial, of a version that is not live. It is in {result.out}")
    is_whole = not (result.trial or result.rejected)
    return Summary("good" if is_whole else "attention", headline, lines, _steps(result))


def show_score(result: ScoreResult) -> None:
    terminal.show(summarise(result))


def score_summary(result: ScoreResult) -> str:
    return markdown.report(summarise(result), warnings=result.warnings)


def _steps(result: ScoreResult) -> list[Step]:
    if result.trial:
        sentence = "To act on its flags, make it live, and score again."
        first = Step.run(sentence, result.model, "promote", str(result.version))
    elif result.flagged:
        first = Step(f"Work through the rows with flag 1 in {result.out}")
    else:
        first = Step(f"No row needs a look. The scores are in {result.out}")
    mend = Step(f"Mend the rejected rows and score them. The reasons are in {result.rejects}")
    return [first, mend] if result.rejected else [first]
