"""What was expected of some decisions, and what came of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from fbetacut.core.audit.evidence import (
    NEITHER,
    RESTS_ON,
    Evidence,
    Sides,
    figures_of,
    latest_decisions,
)
from fbetacut.core.audit.sampled import Estimate, Sampled, of_random_labels
from fbetacut.core.base.arrays import Floats
from fbetacut.core.probability.calibration import Sigmoid
from fbetacut.core.threshold.forecast import draw_calibrations
from fbetacut.core.threshold.intervals import Interval, interval, ratios

TOP = "top_precision"
# Enough to place the far tails that an alarm asks about.
_DRAWS = 4000
_BINS_PER_UNIT = 3
# A figure is given only if the missing labels cannot move it further than this.
_MOST_DOUBT = 0.02


@dataclass(frozen=True)
class Outcome:
    """Each id counts once, by its latest mature decision. None is undefined, or in `unknown`."""

    rows: int
    """The ids that were scored."""
    flagged: int
    """Those that were flagged."""
    waiting: int
    """Those that are too young to judge."""
    labeled: int
    """Those that have a label."""
    positives: int
    """Those whose label is positive."""
    flagged_coverage: float | None
    """The share of the mature flagged rows that have a label."""
    unflagged_coverage: float | None
    """The share of the other mature rows that have one."""
    expected_fscore: float | None
    """The F-score that the scores promised."""
    expected_precision: float | None
    """The precision that they promised."""
    expected_recall: float | None
    """The recall that they promised."""
    fscore: float | None
    """The F-score that the labels show."""
    precision: float | None
    """The precision that they show."""
    recall: float | None
    """The recall that they show."""
    mean_score: float
    """The mean score. Calibrated scores put it close to `positive_rate`."""
    positive_rate: float | None
    """The share of positives that the labels show."""
    intervals: dict[str, Interval]
    """For each figure, the 90% interval of what the labels at hand should show."""
    fscore_sd: float | None
    """The standard deviation behind the F-score's interval."""
    unknown: dict[str, str]
    """For each figure that the labels cannot tell, the reason."""
    bounds: dict[str, Interval]
    """The least and the most that such a figure can be, where few labels are missing."""
    top_flags: int
    """How many of the highest flags have labels, where only those do."""
    expected_top_precision: float | None
    """The precision that their scores promised."""
    top_precision: float | None
    """The precision that their labels show."""
    fscore_interval: Interval | None = None
    """The 90% interval of the realised F-score, for the labels that are missing."""
    precision_interval: Interval | None = None
    """The same for the precision."""
    recall_interval: Interval | None = None
    """The same for the recall."""
    drawn: int = 0
    """How many labels that `select` drew to measure by the figures rest on."""
    drawn_from: int = 0
    """How many ids those were drawn from, and so speak of."""
    labeled_flags: int = 0
    """The mature flagged ids that have a label."""
    right_flags: int = 0
    """Those of them whose label is positive."""
    missed: int = 0
    """The mature ids that were not flagged, and whose label is positive."""


@dataclass(frozen=True)
class Forecaster:
    """`calibrators` are by version. `random` are the sides whose labels are a random sample."""

    calibrators: Mapping[int, Sigmoid]
    beta: float
    random: Sides = NEITHER
    noise: Floats = field(default_factory=lambda: np.random.default_rng(0).normal(size=(_DRAWS, 2)))

    def evidence(self, decisions: pd.DataFrame) -> Evidence:
        rows = latest_decisions(decisions)
        return Evidence.of(rows[rows["due"]], self.random)

    def assess(
        self, decisions: pd.DataFrame, cut_off: Sides = NEITHER
    ) -> tuple[Outcome, dict[str, Floats]]:
        """The outcome, and for each figure that it has or bounds, the values that chance allows."""
        rows = latest_decisions(decisions)
        sampled = None if cut_off else Sampled.of(rows[rows["due"]], self.beta)
        # Rows that were drawn with unequal chances are no random sample, whatever the user says.
        random = NEITHER if rows.filter(["drawn", "spent"]).to_numpy().any() else self.random
        outcome, draws = self._assess_labeled(rows, random, cut_off)
        return self._with_sample(outcome, draws, sampled) if sampled else (outcome, draws)

    def _with_sample(
        self, outcome: Outcome, draws: dict[str, Floats], sampled: Sampled
    ) -> tuple[Outcome, dict[str, Floats]]:
        """For the figures that the labels alone cannot tell."""
        figures = {name: each for name, each in sampled.figures.items() if name in outcome.unknown}
        if not figures:
            return outcome, draws
        rows, changes = sampled.rows, dict[str, Any]()
        expected, simulated = self._figures(rows, "score"), self._simulate(rows)
        noise = np.random.default_rng(2).normal(size=_DRAWS)
        for name, found in figures.items():
            draws = draws | {name: (simulated[name] + found.sd * noise).clip(0, 1)}
            changes |= {name: found.value, f"{name}_interval": found.interval}
            changes[f"expected_{name}"] = expected[name]
        return replace(
            outcome,
            **changes,
            mean_score=_mean(rows, "score"),
            positive_rate=sampled.positive_rate,
            intervals={n: ends for n, values in draws.items() if (ends := interval(values))},
            fscore_sd=_spread(draws["fscore"]) if "fscore" in figures else outcome.fscore_sd,
            unknown={name: why for name, why in outcome.unknown.items() if name not in figures},
            bounds={name: ends for name, ends in outcome.bounds.items() if name not in figures},
            drawn=int(rows["drawn"].sum()),
            drawn_from=len(rows),
        ), draws

    def _assess_labeled(
        self, rows: pd.DataFrame, random: Sides, cut_off: Sides
    ) -> tuple[Outcome, dict[str, Floats]]:
        mature, due = rows[rows["mature"]], rows[rows["due"]]
        evidence = Evidence.of(given := due if len(due) else mature, random, cut_off)
        judged, bounds = evidence.rows, evidence.bounds(self.beta)
        known = [name for name, (low, high) in bounds.items() if high - low <= _MOST_DOUBT]
        reasons = {name: evidence.reason(name) for name in RESTS_ON if name not in known}
        unknown = {name: reason for name, reason in reasons.items() if reason}
        if mature.empty:
            unknown = dict.fromkeys(RESTS_ON, "every row is younger than label_wait")
        is_whole = "recall" in evidence.figures and not unknown

        labeled = judged.dropna(subset="label")
        realised = self._figures(labeled, "label")
        # A sample is held to its own scores, since it need not be like the other rows.
        expected = self._figures(rows, "score")
        expected |= {k: v for k, v in self._figures(judged, "score").items() if k in bounds}
        expected |= {name: None for name, sides in RESTS_ON.items() if sides & cut_off}
        draws = {k: v for k, v in self._simulate(judged).items() if k in bounds} if bounds else {}

        has_top = "precision" in unknown and 1 not in cut_off
        top = evidence.top_flags() if has_top else judged[:0]
        if top["weight"].any():
            draws[TOP] = self._simulate(top)["precision"]

        doubts = of_random_labels(given, self.beta) if len(judged) < len(given) else {}
        figures: dict[str, Any] = {
            f"{name}_interval": Estimate(value, doubts[name]).interval if name in doubts else ends
            for name, ends in bounds.items()
            if name in known and (value := realised[name]) is not None
        }
        figures |= {f"expected_{name}": value for name, value in expected.items()}
        figures |= {name: value if name in known else None for name, value in realised.items()}

        outcome = Outcome(
            **figures,
            rows=len(rows),
            flagged=int(rows["flag"].sum()),
            waiting=len(rows) - len(mature),
            labeled=int(rows["label"].notna().sum()),
            positives=int(rows["label"].sum()),
            labeled_flags=int(given["label"][given["flag"] == 1].count()),
            right_flags=int(given["label"][given["flag"] == 1].sum()),
            missed=int(given["label"][given["flag"] == 0].sum()),
            flagged_coverage=None if 1 in cut_off else _coverage(mature[mature["flag"] == 1]),
            unflagged_coverage=None if 0 in cut_off else _coverage(mature[mature["flag"] == 0]),
            mean_score=_mean(labeled if is_whole else rows, "score"),
            positive_rate=_mean(labeled, "label") if is_whole else None,
            intervals={n: ends for n, values in draws.items() if (ends := interval(values))},
            fscore_sd=_spread(draws["fscore"]) if "fscore" in known else None,
            unknown=unknown,
            bounds={name: ends for name, ends in bounds.items() if name not in known},
            top_flags=len(top),
            expected_top_precision=self._figures(top, "score")["precision"],
            top_precision=self._figures(top, "label")["precision"],
        )
        return outcome, draws

    def _figures(self, rows: pd.DataFrame, truth: str) -> dict[str, float | None]:
        return figures_of(rows, rows[truth], self.beta)

    def _simulate(self, rows: pd.DataFrame) -> dict[str, Floats]:
        """As the forecast does. Versions share their labels, so their errors are drawn together."""
        random, totals = np.random.default_rng(1), np.zeros((2, _DRAWS))
        for version, own in rows[rows["weight"] > 0].groupby("version"):
            weight, calibrator = own["weight"], self.calibrators[version]
            level = (logit(own["score"]).clip(-10, 10) * _BINS_PER_UNIT).round()
            terms = {"weight": weight, "square": weight**2, "mass": weight * own["score"]}
            bins = pd.DataFrame(terms).groupby([own["flag"], level]).sum()
            weights, squares, mass = bins.to_numpy(float).T
            calibrated = logit((mass / weights).clip(1e-12, 1 - 1e-12))
            raw = (calibrated - calibrator.intercept) / (calibrator.slope or np.inf)
            slopes, intercepts = draw_calibrations(calibrator, self.noise)
            chances = expit(np.outer(slopes, raw) + intercepts[:, None])
            counts = np.rint(weights**2 / squares).astype(np.int64)
            positives = random.binomial(counts, chances) / counts * weights
            totals += [positives @ bins.index.get_level_values(0).to_numpy(), positives.sum(axis=1)]
        flagged = np.full(_DRAWS, rows["weight"] @ rows["flag"])
        return ratios(totals[0], flagged, totals[1], self.beta)


def _spread(draws: Floats) -> float | None:
    defined = draws[~np.isnan(draws)]
    return float(defined.std()) if len(defined) else None


def _coverage(side: pd.DataFrame) -> float | None:
    return float(side["label"].notna().mean()) if len(side) else None


def _mean(rows: pd.DataFrame, column: str) -> float:
    return float(rows[column] @ rows["weight"] / (rows["weight"].sum() or 1))
