"""Everything that one run learned, and its metrics under the names that all runs share."""

from dataclasses import asdict, dataclass

from fbetacut.core.base.findings import Finding
from fbetacut.core.cutting.cut import Cut
from fbetacut.core.cutting.intervals import Interval
from fbetacut.core.cutting.rule import DecisionRule
from fbetacut.core.judging.evaluation import Evaluation
from fbetacut.core.judging.learning_curve import LearningCurve
from fbetacut.core.model.eta import Eta
from fbetacut.core.model.sample import Sample


@dataclass(frozen=True)
class Account:
    """A run that only solves θ̂ again has neither a sample nor an evaluation."""

    eta: Eta
    cut: Cut
    findings: list[Finding]
    sample: Sample | None = None
    evaluation: Evaluation | None = None
    learning_curve: LearningCurve | None = None

    @property
    def rule(self) -> DecisionRule:
        return DecisionRule(self.eta, self.cut.threshold, self.cut.beta)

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
        if self.evaluation is not None:
            metrics |= asdict(self.evaluation.measured) | _bounds(**self.evaluation.intervals)
            metrics["evaluated_rows"] = len(self.evaluation.held_out.rows)
            for baseline, performance in self.evaluation.baselines.items():
                metrics |= {f"{name}_{baseline}": v for name, v in asdict(performance).items()}
        return {name: float(value) for name, value in metrics.items() if value is not None}


def _bounds(**intervals: Interval | None) -> dict[str, float]:
    return {
        f"{name}_{end}": bound
        for name, interval in intervals.items()
        if interval is not None
        for end, bound in zip(("low", "high"), interval, strict=True)
    }
