"""What was expected of some decisions, and what came of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from fbetacut.core.base.arrays import Floats
from fbetacut.core.cutting.forecast import draw_calibrations
from fbetacut.core.cutting.intervals import Interval, interval, ratios
from fbetacut.core.cutting.metrics import measure
from fbetacut.core.model.calibration import Sigmoid

FIGURES = ("fscore", "precision", "recall")
# Enough to place the far tails that an alarm asks about.
_DRAWS = 4000
_BINS_PER_UNIT = 3
# Fewer labels than this cannot stand for the rest of the flagged, or unflagged, rows.
_MIN_SAMPLE = 30


@dataclass(frozen=True)
class Outcome:
    """Each id counts once, by its latest mature decision. None is undefined, or unknown.

    `waiting` rows are too young to judge. The coverages are the shares of mature rows that have a
    label. The intervals are at 90%, for what the labels at hand should show. `mean_score` against
    `positive_rate` is the calibration.
    """

    rows: int
    flagged: int
    waiting: int
    labeled: int
    positives: int
    flagged_coverage: float | None
    unflagged_coverage: float | None
    expected_fscore: float | None
    expected_precision: float | None
    expected_recall: float | None
    fscore: float | None
    precision: float | None
    recall: float | None
    mean_score: float
    positive_rate: float | None
    intervals: dict[str, Interval]


@dataclass(frozen=True)
class Forecaster:
    """`calibrators` are by version."""

    calibrators: Mapping[int, Sigmoid]
    beta: float
    noise: Floats = field(default_factory=lambda: np.random.default_rng(0).normal(size=(_DRAWS, 2)))

    def assess(self, decisions: pd.DataFrame) -> tuple[Outcome, dict[str, Floats]]:
        """The outcome, and for each figure that it has, the values that chance allows."""
        rows = decisions.sort_values("mature", kind="stable").drop_duplicates("key", keep="last")
        mature = rows[rows["mature"]]
        sides = [mature[mature["flag"] == flag] for flag in (1, 0)]
        flagged, unflagged = map(_standing_for, sides)
        is_whole = flagged is not None and unflagged is not None and mature["weight"].any()

        expected, realised = self._figures(rows, "score"), dict.fromkeys(FIGURES)
        known = pd.concat([flagged, unflagged]) if is_whole else sides[0].dropna(subset="label")
        draws = self._simulate(known) if known["weight"].any() else {}
        if not is_whole:  # labels of flagged rows tell the precision, and nothing else
            draws = {name: values for name, values in draws.items() if name == "precision"}
        # The labeled rows alone, on both sides, since they need not be like the others.
        for name in draws:
            expected[name] = self._figures(known, "score")[name]
            realised[name] = self._figures(known, "label")[name]
        if is_whole and not known["label"].any() and not known["flag"].any():
            realised = dict.fromkeys(FIGURES)
        draws = {name: values for name, values in draws.items() if realised[name] is not None}

        judged = known if is_whole else rows
        outcome = Outcome(
            rows=len(rows),
            flagged=int(rows["flag"].sum()),
            waiting=len(rows) - len(mature),
            labeled=int(rows["label"].notna().sum()),
            positives=int(rows["label"].sum()),
            flagged_coverage=_coverage(sides[0]),
            unflagged_coverage=_coverage(sides[1]),
            **{f"expected_{name}": value for name, value in expected.items()},
            **realised,
            mean_score=_mean(judged, "score"),
            positive_rate=_mean(known, "label") if is_whole else None,
            intervals={n: bounds for n, values in draws.items() if (bounds := interval(values))},
        )
        return outcome, draws

    def _figures(self, rows: pd.DataFrame, truth: str) -> dict[str, float | None]:
        if not (weights := rows["weight"].to_numpy(float)).any():
            return dict.fromkeys(FIGURES)
        found = measure(
            rows["flag"].to_numpy() == 1, rows[truth].to_numpy(float), weights, self.beta
        )
        return {name: getattr(found, name) for name in FIGURES}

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


def _standing_for(side: pd.DataFrame) -> pd.DataFrame | None:
    """The labeled rows, weighted up to all the rows; None if they are too few for that."""
    labeled = side.dropna(subset="label")
    if len(labeled) < min(_MIN_SAMPLE, len(side) / 2):
        return None
    scale = side["weight"].sum() / (labeled["weight"].sum() or 1)
    return labeled.assign(weight=labeled["weight"] * scale)


def _coverage(side: pd.DataFrame) -> float | None:
    return float(side["label"].notna().mean()) if len(side) else None


def _mean(rows: pd.DataFrame, column: str) -> float:
    return float(rows[column] @ rows["weight"] / (rows["weight"].sum() or 1))
