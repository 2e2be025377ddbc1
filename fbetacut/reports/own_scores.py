"""What a run's report says where the user's own scores stand in for the learner."""

from fbetacut.core.base.findings import counted, quote, quoted
from fbetacut.core.figures import Figures
from fbetacut.reports.summary import Section
from fbetacut.reports.wording import decimal, f_name, span


def own_number(cut: float | None) -> str:
    """With every digit, since people will copy it."""
    return "none" if cut is None else repr(cut).removesuffix(".0")


def own_cut_sentence(figures: Figures) -> str:
    if (own := figures.own_scores) is None:
        return ""
    column, side = quote(own.column), "below" if own.is_low_positive else "above"
    blank = " Flag the rows without a score too." * (
        own.blank_score > (figures.threshold.value or 0)
    )
    if figures.segments and figures.segments.cost is not None:
        names = [each.name for each in figures.segments.each if own.blank_score > each.threshold]
        blank = f" In {quoted(names)}, flag the rows without a score too." * bool(names)
        return f"On your own scale, flag where {column} is {side} its segment's cut.{blank}"
    if own.cut is None:
        return f"No single cut on {column} gives these flags."
    return f"On your own scale, flag where {column} is {side} {own_number(own.cut)}.{blank}"


def learner_section(figures: Figures) -> Section:
    instead = figures.own_scores and figures.own_scores.learner_instead
    if not instead or figures.measured is None:
        return Section("")
    ours, theirs = instead.fscore, figures.measured.rates.fscore
    sentence = (
        f"From the table's {counted(instead.columns, 'other column')} and the same labels, "
        f"fbetacut's learner reaches {f_name(figures.beta)} {decimal(ours.value)} (90% interval "
        f"{span(ours)}). Your scores reach {decimal(theirs.value)} ({span(theirs)})."
    )
    advice = "To try it, train without `--score-column`: the gate compares the two."
    is_ahead = (ours.value or 0) > (theirs.value or 0)
    return Section("Would our learner do better?", [sentence, advice * is_ahead])
