"""Everything that one run learned, and its metrics under the names that all runs share."""

from dataclasses import asdict, dataclass

from fbetacut.core.cut import Cut
from fbetacut.core.eta import Eta
from fbetacut.core.evaluation import Evaluation
from fbetacut.core.findings import Finding
from fbetacut.core.rule import DecisionRule
from fbetacut.core.sample import Sample


@dataclass(frozen=True)
class Account:
    """A run that only solves θ̂ again has neither a sample nor an evaluation."""

    eta: Eta
    cut: Cut
    findings: list[Finding]
    sample: Sample | None = None
    evaluation: Evaluation | None = None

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
            "expected_fscore_low": forecast.fscore_interval[0],
            "expected_fscore_high": forecast.fscore_interval[1],
            "pool_rows": cut.pool_rows,
            "pool_flagged": (cut.pool_scores > cut.threshold).sum(),
            "top_up_rows": cut.top_up_rows,
        }
        if self.sample is not None:
            metrics |= {"labeled_rows": len(self.sample), "positives": self.sample.labels.sum()}
        if self.evaluation is not None:
            metrics |= asdict(self.evaluation.measured)
            metrics["evaluated_rows"] = len(self.evaluation.held_out.rows)
            for baseline, performance in self.evaluation.baselines.items():
                metrics |= {f"{name}_{baseline}": v for name, v in asdict(performance).items()}
        return {name: float(value) for name, value in metrics.items() if value is not None}
