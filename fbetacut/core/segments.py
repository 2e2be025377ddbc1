"""A run's result by segment: the thresholds before it is measured, and the figures after."""

from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np
from scipy.special import betaincinv

from fbetacut.core.base.findings import Finding, quoted
from fbetacut.core.evaluation.by_segment import fit_corrections, measure_segment
from fbetacut.core.figures import Estimate, Segment, Segments
from fbetacut.core.result import Result
from fbetacut.core.threshold.forecast import expected_performance
from fbetacut.core.threshold.metrics import measure
from fbetacut.core.threshold.own_scale import own_cut
from fbetacut.core.threshold.segment_cuts import (
    MIN_POSITIVES,
    Joined,
    SegmentedRows,
    SegmentedScores,
    forecast_segment,
    name_segments,
    solve_segments,
    summarise_segments,
)
from fbetacut.core.threshold.segmenting import OTHERS, Segmenting
from fbetacut.core.threshold.solver import stands_alone
from fbetacut.core.threshold.summary import ScoreSummary


def cut_by_segment(result: Result, pool: SegmentedScores, segmenting: Segmenting) -> Result:
    """With a θ̂ for each segment, the overall forecast becomes that of their flags."""
    cut, calibrator = result.cut, result.eta.calibrator
    parts = [pool] * bool(cut.pool_rows)
    if not stands_alone(cut.pool_rows, cut.top_up_rows):
        parts.append(_top_up(result, segmenting))
    segmenting = name_segments(segmenting, rows := Joined(parts))
    if segmenting.solves:
        segmenting = solve_segments(segmenting, rows, calibrator, cut.beta)
    if result.training:
        segmenting = fit_corrections(segmenting, result.training.fitted)

    def summarise(rows: SegmentedScores) -> list[ScoreSummary]:
        return summarise_segments(segmenting, rows, calibrator, cut.limited, cut.mean_weight)

    by_part = [*map(summarise, parts)]
    summaries = [reduce(add, each) for each in zip(*by_part, strict=True)]
    cost = None
    if segmenting.thresholds:
        whole = reduce(add, summaries)
        fscore = expected_performance(whole, cut.beta).fscore or 0.0
        flagged = sum(each.flagged.rows for each in by_part[0]) if cut.pool_rows else 0
        cost = max(cut.expected_fscore - fscore, 0.0)
        cut = replace(cut, summary=whole, free_fscore=fscore, pool_flagged=flagged)
    result = replace(result, cut=replace(cut, segmenting=segmenting))
    found = [_forecast(result, code, summary) for code, summary in enumerate(summaries)]
    segments = Segments(column=segmenting.column, each=[*filter(None, found)], cost=cost)
    return replace(result, segments=segments).with_findings(_remarks(segmenting))


def measure_by_segment(result: Result) -> Result:
    segments, segmenting, measured = result.segments, result.cut.segmenting, result.measured
    if not (segments and segmenting and measured):
        return result
    held_out, names = measured.held_out, segmenting.names_by_code
    codes = segmenting.codes_in(held_out.sample.features.frame)[held_out.rows]

    def with_labels(segment: Segment) -> Segment:
        rows = np.flatnonzero(codes == names.index(segment.name))
        found = {"labeled": len(rows), "positives": int(held_out.labels[rows].sum())}
        fscore = measure_segment(held_out, rows, result.cut.beta)
        return segment.model_copy(update={**found, "fscore": fscore})

    segments = segments.model_copy(update={"each": [*map(with_labels, segments.each)]})
    if segmenting.thresholds:
        common = measure(held_out.free_flags, held_out.labels, held_out.weights, result.cut.beta)
        segments.measured_cost = (common.fscore or 0) - (measured.measured.fscore or 0)
    return replace(result, segments=segments)


def _top_up(result: Result, segmenting: Segmenting) -> SegmentedRows:
    out_of_fold = result.trained.fitted.out_of_fold
    filling = out_of_fold.as_scores(result.cut.top_up_rows)
    cells = segmenting.cells(out_of_fold.sample.features.frame).iloc[out_of_fold.rows]
    return SegmentedRows(filling.log_odds, filling.weights, cells)


def _forecast(result: Result, code: int, summary: ScoreSummary) -> Segment | None:
    """None for a segment of which no row counts."""
    cut, segmenting = result.cut, result.cut.segmenting
    if segmenting is None or not summary.everything.weight:
        return None
    key, name = [*segmenting.names.items(), (OTHERS, OTHERS)][code]
    own = segmenting.corrections.get(key, segmenting.unknown)
    found = cut.misses.widen(forecast_segment(summary, cut.calibrator, own, cut.beta, cut.seed))
    rows, flagged = summary.everything.rows, summary.flagged.rows
    low, high = betaincinv(flagged + 0.5, rows - flagged + 0.5, [0.05, 0.95])
    share, threshold = flagged / rows, segmenting.thresholds.get(key, cut.threshold)
    return Segment(
        name=name,
        is_pooled=code == len(segmenting.names),
        rows=rows,
        threshold=threshold,
        has_own_threshold=key in segmenting.thresholds,
        own_cut=own_cut(result.eta, threshold),
        flagged_share=Estimate(value=share, interval=(min(low, share), max(high, share))),
        expected_fscore=Estimate(value=found.expected.fscore, interval=found.fscore_interval),
    )


def _remarks(segmenting: Segmenting) -> list[Finding]:
    if not segmenting.names:
        message = (
            f"No value of column {segmenting.column!r} has {segmenting.min_rows:,} rows, so all "
            "are pooled. Choose a column with fewer values, or lower min_segment_rows."
        )
        return [Finding("warning", message)]
    common = [name for key, name in segmenting.names.items() if key not in segmenting.thresholds]
    message = (
        f"Fewer than {MIN_POSITIVES} positives are expected in {quoted(common)}, too few for a "
        "threshold of their own. They take the common one."
    )
    return [Finding("note", message)] if segmenting.solves and common else []
