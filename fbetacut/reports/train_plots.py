"""The plots of a run."""

import numpy as np
from matplotlib.axes import Axes

from fbetacut.core.evaluation.held_out import Evaluation
from fbetacut.core.evaluation.learning_curve import LearningCurve
from fbetacut.core.features.contract import FeatureContract
from fbetacut.core.figures import Rounds
from fbetacut.core.labeling.rounds import NEXT_LABELS
from fbetacut.core.learners.blend import Blend
from fbetacut.core.result import Result
from fbetacut.core.threshold import curves
from fbetacut.core.threshold.cut import Cut
from fbetacut.core.threshold.solver import stands_alone
from fbetacut.reports.plot_style import BLUE, GREY, ORANGE, Plot, new_axes, to_png
from fbetacut.reports.wording import decimal, f_name

_SHOWN_FEATURES = 12


def draw_plots(result: Result) -> list[Plot]:
    plots = [_fscore(result.cut, result.measured), _pool_scores(result.cut)]
    if result.measured is not None:
        rows = result.measured.held_out
        curve = curves.reliability(rows.scores, rows.labels, rows.weights)
        plots += [_precision_recall(result.measured), reliability_plot(curve, "Held-out rows")]
    if isinstance(result.eta.scorer, Blend):
        plots.append(_importance(result.eta.contract, result.eta.scorer))
    if result.learning_curve is not None:
        plots.append(_learning_curve(result.learning_curve, result.cut.beta))
    if result.figures.rounds is not None:
        plots.append(_rounds(result.figures.rounds, result.cut.beta))
    return plots


def _fscore(cut: Cut, evaluation: Evaluation | None) -> Plot:
    axes = new_axes("Threshold", f_name(cut.beta))
    expected = curves.fscore_by_threshold(cut.scores, cut.scores, cut.weights, cut.beta)
    axes.plot(expected.x, expected.y, color=BLUE, label="Expected, without labels")
    caption = "The threshold sits at the peak of the expected curve, which uses no labels."
    if cut.top_up_rows and stands_alone(cut.pool_rows, cut.top_up_rows):
        caption = "Labeled rows top the small pool up, so the threshold may lie beside this peak."
    if cut.binding:
        caption = f"limits.{cut.binding} keeps the threshold from the peak of the expected curve."
    if cut.gain_floor:
        caption = "The curves are for a cut by score alone. The budget goes by weight too."
        axes.axhline(cut.expected_fscore, color=BLUE, linestyle=":", label="Expected, by weight")
    if evaluation is not None:
        rows = evaluation.held_out
        measured = curves.fscore_by_threshold(rows.scores, rows.labels, rows.weights, cut.beta)
        axes.plot(measured.x, measured.y, color=ORANGE, label="Measured on held-out labels")
        caption += " The measured curve's own peak is known only in hindsight."
    _mark_threshold(axes, cut)
    axes.set(xlim=(0, None), ylim=(0, 1))
    return Plot("fscore_by_threshold", "F-score at each threshold", caption, to_png(axes))


def _pool_scores(cut: Cut) -> Plot:
    axes = new_axes("Score", "Rows (log scale)")
    counts, edges = np.histogram(cut.scores, 50, (0, cut.scores.max()), weights=cut.weights)
    axes.stairs(counts, edges, fill=True, color=BLUE, alpha=0.75)
    axes.set_yscale("log")
    axes.yaxis.set_major_formatter("{x:,g}")
    axes.minorticks_off()
    _mark_threshold(axes, cut)
    caption = "Rows to the right of the line are flagged."
    if cut.gain_floor:
        caption = "The line is for rows without a weight. The heavier a row, the lower its own."
    if not stands_alone(cut.pool_rows, cut.top_up_rows):
        caption += f" {cut.top_up_rows:,} labeled rows top the pool up."
    return Plot("pool_scores", "Scores in the pool", caption, to_png(axes))


def _precision_recall(evaluation: Evaluation) -> Plot:
    axes = new_axes("Recall: share of positives found", "Precision: share of flags that are right")
    rows, measured = evaluation.held_out, evaluation.measured
    curve = curves.precision_by_recall(rows.scores, rows.labels, rows.weights)
    axes.plot(curve.x, curve.y, color=ORANGE)
    if measured.precision is not None and measured.recall is not None:
        axes.plot(measured.recall, measured.precision, "o", color=BLUE, label="At the threshold")
    axes.set(xlim=(0, 1), ylim=(0, 1.02))
    caption = "A lower threshold finds more positives and raises more false alarms."
    return Plot("precision_recall", "Precision against recall", caption, to_png(axes))


def reliability_plot(curve: curves.Curve, rows: str) -> Plot:
    axes = new_axes("Score", "Share that was positive")
    top = min(1.0, 1.1 * max(curve.x.max(), curve.y.max()))
    axes.plot([0, top], [0, top], "--", color=GREY, label="Perfect")
    axes.plot(curve.x, curve.y, "o-", color=ORANGE, label=rows)
    caption = "Near the diagonal, a score of 0.3 means that 3 in 10 such rows are positive."
    return Plot("reliability", "Can the scores be taken at their word?", caption, to_png(axes))


def _importance(contract: FeatureContract, blend: Blend) -> Plot:
    """A text counts by its members' share of the blend, and the trees by all the rest."""
    texts = blend.shares_by_block()
    names = [*contract.names, *texts]
    importances = np.append(blend.importances() * (1 - sum(texts.values())), [*texts.values()])
    axes = new_axes(f"Share of what the {'model' if texts else 'trees'} learned", "", left=0.33)
    top = np.argsort(importances)[-_SHOWN_FEATURES:]
    labels = [name if len(name) <= 22 else f"{name[:21]}…" for name in (names[i] for i in top)]
    axes.barh(range(len(top)), importances[top], color=BLUE)
    axes.set_yticks(range(len(top)), labels, parse_math=False, fontsize=9)
    axes.xaxis.set_major_formatter("{x:.0%}")
    axes.grid(axis="y", visible=False)
    caption = (
        "A column that towers over the rest may hold the answer; check that it is known in time."
    )
    return Plot("feature_importance", "Columns that the model leans on", caption, to_png(axes))


def _learning_curve(curve: LearningCurve, beta: float) -> Plot:
    axes = new_axes("Labeled rows (log scale)", f_name(beta))
    sizes = [point.labels for point in curve.points]
    low, high = zip(*(point.interval for point in curve.points), strict=True)
    axes.plot(sizes, [p.fscore for p in curve.points], "o-", color=ORANGE, label="On held-out rows")
    axes.fill_between(sizes, low, high, color=ORANGE, alpha=0.2, linewidth=0, label="90% interval")
    axes.set_xscale("log")
    axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
    axes.minorticks_off()
    lowest, highest = curve.gain_interval
    verdict = "More labels are likely to help." if lowest > 0 else "That is no clear gain."
    caption = (
        f"The last doubling of labels changed {f_name(beta)} by {curve.gain:+.3f} "
        f"(90% interval {lowest:+.3f} to {highest:+.3f}). {verdict}"
    )
    return Plot("learning_curve", "Would more labels help?", caption, to_png(axes))


def _rounds(rounds: Rounds, beta: float) -> Plot:
    axes = new_axes("Labels", f"Expected {f_name(beta)}")
    labels, fscores = zip(*((each.labels, each.fscore) for each in rounds.points), strict=True)
    axes.plot(labels, fscores, "o-", color=BLUE, label="After each round")
    ahead = [labels[-1], labels[-1] + NEXT_LABELS], [fscores[-1], fscores[-1] + rounds.next_gain]
    axes.plot(*ahead, "--", color=GREY, label="Likely next")
    axes.set_ylim(max(min(fscores) - 0.05, 0), min(max(fscores) + 0.05, 1.01))
    caption = "Every round's model is judged on today's pool, with all that the labels now tell."
    return Plot("rounds", f"{f_name(beta)} by round", caption, to_png(axes))


def _mark_threshold(axes: Axes, cut: Cut) -> None:
    axes.axvline(
        cut.threshold, color=GREY, linestyle="--", label=f"Threshold {decimal(cut.threshold)}"
    )
