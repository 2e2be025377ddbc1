"""Everything that one run learned, and its metrics under the names that all runs share."""

from dataclasses import asdict, dataclass

import numpy as np

from fbetacut.core.base.arrays import effective_rows
from fbetacut.core.base.findings import Finding
from fbetacut.core.evaluation.held_out import Evaluation
from fbetacut.core.evaluation.learning_curve import LearningCurve
from fbetacut.core.probability.eta import Eta
from fbetacut.core.sample import Sample
from fbetacut.core.threshold.cut import Cut
from fbetacut.core.threshold.intervals import Interval
from fbetacut.core.threshold.rule import DecisionRule


@dataclass(frozen=True)
class Result:
    """A run that only solves θ̂ again has neither a sample nor an evaluation.

    `has_weights` says that the user named a weight column.
    """

    eta: Eta
    cut: Cut
    findings: list[Finding]
    sample: Sample | None = None
    evaluation: Evaluation | None = None
    learning_curve: LearningCurve | None = None
    has_weights: bool = False

    @property
    def rule(self) -> DecisionRule:
        return DecisionRule(self.eta, self.cut.threshold, self.cut.beta)

    @property
    def measured(self) -> Evaluation | None:
        """The evaluation, if its figures can be believed."""
        return None if self.evaluation is None or self.evaluation.unknown else self.evaluation

    def metrics(self) -> dict[str, float]:
        """A figure that is undefined in this run is left out."""
        cut, forecast = self.cut, self.cut.forecast
        metrics = {f"expected_{name}": value for name, value in asdict(forecast.expected).items()}
        metrics |= {
            "threshold": cut.threshold,
            "beta": cut.beta,
            "expected_fscore": cut.expected_fscore,
            "pool_rows": cut.pool_rows,
            "pool_flagged": cut.pool_flagged,
            "top_up_rows": cut.top_up_rows,
        }
        metrics |= _bounds(
            threshold=forecast.threshold_interval,
            expected_fscore=forecast.fscore_interval,
            expected_precision=forecast.precision_interval,
            expected_recall=forecast.recall_interval,
        )
        if cut.limits:
            metrics |= {
                f"limited_by_{cut.binding or 'nothing'}": 1,
                "free_threshold": cut.free_threshold,
                "limit_cost": max(cut.free_fscore - cut.expected_fscore, 0),
            }
        calibrator = self.eta.calibrator
        metrics |= {f"calibrated_on_{calibrator.basis}": 1, "class_rate": calibrator.class_rate}
        if curve := self.learning_curve:
            metrics |= {"doubling_gain": curve.gain} | _bounds(doubling_gain=curve.gain_interval)
        if self.sample is not None:
            metrics |= {"labeled_rows": len(self.sample), "positives": self.sample.labels.sum()}
        # A pool without the weight column counts each of its rows once.
        if self.has_weights and not np.allclose(cut.summary.squared_weights, cut.summary.rows):
            metrics["expected_weighted"] = 1
        if (found := self.measured) is not None:
            metrics |= asdict(found.measured) | _bounds(**found.intervals)
            metrics["evaluated_rows"] = len(found.held_out.rows)
            if found.is_like_pool:
                metrics["effective_rows"] = round(effective_rows(found.held_out.weights))
            elif self.has_weights and np.ptp(found.held_out.weights) > 0:
                metrics["measured_weighted"] = 1
            for baseline, performance in found.baselines.items():
                metrics |= {f"{name}_{baseline}": v for name, v in asdict(performance).items()}
        return {name: float(value) for name, value in metrics.items() if value is not None}


def _bounds(**intervals: Interval | None) -> dict[str, float]:
    return {
        f"{name}_{end}": bound
        for name, interval in intervals.items()
        if interval is not None
        for end, bound in zip(("low", "high"), interval, strict=True)
    }
