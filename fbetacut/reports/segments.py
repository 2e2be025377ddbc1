"""What a run's report says of its segments."""

from fbetacut.core.base.findings import quote, quoted
from fbetacut.core.figures import Estimate, Figures, Segment
from fbetacut.reports.own_scores import own_number
from fbetacut.reports.summary import Section
from fbetacut.reports.wording import decimal, f_name, percent
from fbetacut.schemas.results.commands import RunResult


def segment_sentences(result: RunResult) -> list[str]:
    if (segments := result.figures.segments) is None:
        return []
    sentences, f, column = [], f_name(result.figures.beta), quote(segments.column)
    named = [each for each in segments.each if not each.is_pooled]
    ranked = sorted(named, key=lambda each: each.expected_fscore.value or 0)
    if len(ranked) > 1:
        low, high = (
            f"{decimal(each.expected_fscore.value)} for {quote(each.name)}"
            for each in (ranked[0], ranked[-1])
        )
        sentences.append(f"By {column}, expect an {f} from {low} to {high}.")
    if segments.cost is not None:
        own = sum(each.has_own_threshold for each in segments.each)
        sentences.append(
            f"Of the {len(segments.each)} segments, {own} {'has' if own == 1 else 'have'} a "
            f"threshold of their own, which costs {segments.cost:.3f} of the overall {f} to expect."
        )
    if segments.measured_cost is not None:
        sentences[-1] += f" On held-out labels, it changed {f} by {-segments.measured_cost:+z.3f}."
    if result.worse_segments:
        sentences.append(
            f"It is worse than the version that it was compared with where {column} is "
            f"{quoted(result.worse_segments)}."
        )
    return sentences


def segment_sections(figures: Figures) -> list[Section]:
    if (segments := figures.segments) is None:
        return []
    f, is_measured = f_name(figures.beta), figures.measured is not None
    has_own, has_cut = segments.cost is not None, figures.own_scores is not None

    def estimates(each: Segment) -> list[Estimate]:
        return [each.expected_fscore, *[each.fscore] * is_measured]

    def figures_of(each: Segment) -> list[str]:
        cut = own_number(each.own_cut) if has_cut else decimal(each.threshold)
        scores = [_or_unknown(one, decimal(one.value)) for one in estimates(each)]
        flagged = percent(each.flagged_share.value)
        return [each.name, f"{each.rows:,}", flagged, *scores, *[cut] * has_own]

    def intervals_of(each: Segment) -> list[str]:
        flagged = _range(each.flagged_share, ".1%")
        spans = [_or_unknown(one, _range(one, ".2f")) for one in estimates(each)]
        return [each.name, flagged, *spans, *[f"{each.positives or 0:,}"] * is_measured]

    scores = [f"Expected {f}", *[f"Measured {f}"] * is_measured]
    header = ["Segment", "Rows", "Flagged", *scores, *["Cut" if has_cut else "Threshold"] * has_own]
    second = ["Segment", "Flagged", *scores, *["Positives"] * is_measured]
    return [
        Section(f"By {segments.column}", table=[header, *map(figures_of, segments.each)]),
        Section("The segments' 90% intervals", table=[second, *map(intervals_of, segments.each)]),
    ]


def _range(estimate: Estimate, style: str) -> str:
    """Short, since a row holds three."""
    return "–".join(format(end, style) for end in estimate.interval or ())


def _or_unknown(estimate: Estimate, text: str) -> str:
    return "no positive" if estimate.value is None else text
