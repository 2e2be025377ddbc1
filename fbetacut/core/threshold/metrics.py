"""F-score, precision and recall of a set of flags, against labels or against probabilities."""

from dataclasses import dataclass

from fbetacut.core.base.arrays import Flags, Floats


@dataclass(frozen=True)
class Performance:
    """None stands for a ratio of zero to zero, such as the precision of an empty alert list."""

    fscore: float | None
    precision: float | None
    recall: float | None
    flagged_share: float


def measure(flags: Flags, positives: Flags | Floats, weights: Floats, beta: float) -> Performance:
    """With probabilities in place of labels, this is the label-free expectation."""
    positive_weights = weights * positives
    hits = float(positive_weights[flags].sum())
    flagged = float(weights[flags].sum())
    actual = float(positive_weights.sum())
    return Performance(
        fscore=_ratio((1 + beta**2) * hits, beta**2 * actual + flagged),
        precision=_ratio(hits, flagged),
        recall=_ratio(hits, actual),
        flagged_share=flagged / float(weights.sum()),
    )


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole > 0 else None
