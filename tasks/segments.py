"""The steps that break a run down by segment."""

from fbetacut.core import segments
from fbetacut.core.result import Result
from fbetacut.core.settings import Limits
from fbetacut.core.threshold.segmenting import Segmenting
from fbetacut.errors import InputError
from fbetacut.partitions.pool import StoredScores
from fbetacut.runtime.step import say, say_findings, step
from fbetacut.schemas.settings.flows import LIMITS_WITH_SEGMENTS, TrainSettings


def segmenting_of(settings: TrainSettings) -> Segmenting | None:
    if settings.segment is None:
        return None
    return Segmenting(settings.segment, settings.min_segment_rows, settings.segment_thresholds)


def check_limits(segmenting: Segmenting | None, limits: Limits) -> None:
    if segmenting and segmenting.solves and limits:
        raise InputError(
            f"The champion cannot keep to limits: {LIMITS_WITH_SEGMENTS}. Leave out the limits, or "
            "train without --segment-thresholds."
        )


@step
def cut_by_segment(result: Result, scores: StoredScores, segmenting: Segmenting) -> Result:
    say(f"Forecasting each segment of {segmenting.column!r}")
    found = segments.cut_by_segment(result, scores, segmenting)
    say_findings(found.findings[len(result.findings) :])
    return found
