"""Run every policy through the periods, on fits that they share."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fbetacut.core.backtest.retraining import (
    BacktestPlan,
    PeriodFit,
    PeriodRows,
    PolicyRule,
    Retraining,
)
from fbetacut.core.backtest.timeline import Timeline
from fbetacut.core.base.arrays import Flags, Indices, check_weights
from fbetacut.core.features.contract import FeatureContract
from fbetacut.core.features.encoded import Features
from fbetacut.core.monitoring.profile import Subsample
from fbetacut.core.probability.eta import FittedEta
from fbetacut.core.sample import Sample
from fbetacut.core.screening.screen import screen
from fbetacut.core.threshold.budget import first_alerts
from fbetacut.core.threshold.gain import gains, row_thresholds
from fbetacut.core.threshold.metrics import measure
from fbetacut.core.threshold.solver import fscore_curve, tuned_threshold
from fbetacut.core.threshold.weighted_limits import limit_rows
from fbetacut.errors import InputError

# The policies that are the job with other settings, and what each changes.
LEARNING_CHANGES: dict[str, dict[str, object]] = {
    "all_labels": {"calibrate_on": "all"},
    "recent_labels": {"calibrate_on": "recent"},
    "prior_correction": {"prior_correction": True, "class_rate": None},
    "no_prior_correction": {"prior_correction": False},
}


@dataclass(frozen=True)
class PolicyResult:
    """One policy in one period."""

    period: str
    """The period's name."""
    rows: int
    """Its rows."""
    flagged: int
    """The rows that the policy flagged."""
    threshold: float | None
    """Null if the policy has no model yet, and so flags everyone."""
    fscore: float | None
    """Null in a period without a labeled positive, as are the next two."""
    precision: float | None
    """The share of the flags that were right."""
    recall: float | None
    """The share of the positives that were flagged."""
    expected_fscore: float | None
    """The F-score that the policy expected."""
    verdict: str | None = None
    """What became of the period's retraining."""


class Replay:
    """Give `step` each scored period in turn."""

    def __init__(self, timeline: Timeline, plan: BacktestPlan) -> None:
        self._timeline, self._fit = timeline, plan.fit
        self._plan = replace(plan, fit=self._fit_once)
        self._fits: dict[tuple[int, float, bool], FittedEta] = {}
        learning = plan.learning
        variants = {n: learning.model_copy(update=each) for n, each in LEARNING_CHANGES.items()}
        self._retrainings = {
            "default": Retraining(learning),
            "no_gate": Retraining(learning, is_gated=False),
        }
        self._retrainings |= {
            name: Retraining(other) for name, other in variants.items() if other != learning
        }
        self._frozen: PolicyRule | None = None
        self._first = Retraining(learning, is_gated=False)

    def step(self, period: int) -> dict[str, PolicyResult]:
        timeline, rows = self._timeline, self._timeline.rows_of(period)
        known, now = timeline.known_before(period), self._period_rows(rows)
        training = self._train(known, now)
        fitted = training.fitted if training else None
        for retraining in self._retrainings.values():
            retraining.run(training, now)
        if self._frozen is None:
            self._first.run(training, now)
            self._frozen = self._first.live
        else:
            self._first.rethreshold(now)

        rules = {name: each.live for name, each in self._retrainings.items()}
        rules |= {"frozen": self._frozen, "new_threshold": self._first.live}
        latest = timeline.periods[known].max(initial=0)
        since = timeline.times[timeline.periods == latest].min()
        rules["tuned_out_of_fold"] = _tuned(fitted, -np.inf, now) if fitted else None
        rules["tuned_latest"] = _tuned(fitted, since, now) if fitted else None
        results = {name: self._score(rule, period, now) for name, rule in rules.items()}
        for name, retraining in self._retrainings.items():
            results[name] = replace(results[name], verdict=retraining.verdict)
        results["flag_everyone"] = self._score(None, period, now)
        return results | {"hindsight": self._hindsight(rules, results, period, now)}

    def _period_rows(self, rows: Indices) -> PeriodRows:
        timeline = self._timeline
        rows_a_day = len(rows)
        if timeline.has_dates:
            days = timeline.days[rows]
            rows_a_day = np.isin(timeline.days, days).sum() / len(np.unique(days))
        features = Features(timeline.frame.iloc[rows], FeatureContract(()))
        stakes, limits = timeline.weights[rows], self._plan.limits.on(rows_a_day)
        weights = check_weights(stakes if stakes.any() else None, len(rows))
        return PeriodRows(features, weights, limits, self._plan, float(stakes.mean()) or 1.0)

    def _train(self, rows: Indices, now: PeriodRows) -> PeriodFit | None:
        positives = self._timeline.labels[rows].sum()
        if min(positives, len(rows) - positives) < self._plan.min_class_rows:
            return None
        try:
            sample = self._timeline.sample(rows)
            pool = Subsample.unscored(now.features_under(sample.features.contract), now.weights)
            plan = self._plan
            screened = screen(sample, pool, plan.learning, plan.roles.values(), plan.numbers)
            fitted = self._fit_once(screened.sample)
        except InputError:  # refused, or too few periods or groups hold both classes yet
            return None
        return PeriodFit(fitted, screened)

    def _fit_once(self, sample: Sample) -> FittedEta:
        """The gate asks for a fit on the rows of an earlier period, which has been made."""
        assert sample.times is not None
        if (key := (len(sample), float(sample.times.max()), sample.is_selected)) not in self._fits:
            self._fits[key] = self._fit(sample)
        return self._fits[key]

    def _score(self, rule: PolicyRule | None, period: int, now: PeriodRows) -> PolicyResult:
        timeline, rows = self._timeline, self._timeline.rows_of(period)
        flags = np.ones(len(rows), bool)
        if rule:
            flags = self._flag(rule, rows, now)
        labels, figures = timeline.labels[rows], dict.fromkeys(("fscore", "precision", "recall"))
        if now.weights[labels == 1].any():
            known = ~np.isnan(labels)
            found = measure(flags[known], labels[known], now.weights[known], self._plan.beta)
            figures = {name: getattr(found, name) for name in figures}
        return PolicyResult(
            timeline.names[period],
            len(rows),
            int(flags.sum()),
            threshold=rule.threshold if rule else None,
            expected_fscore=rule.expected if rule else None,
            **figures,
        )

    def _flag(self, rule: PolicyRule, rows: Indices, now: PeriodRows) -> Flags:
        """Periods that divide a day divide its budget. Without dates, a period is one batch."""
        scores, floor = now.scores(rule.eta), rule.gain_floor
        flags = scores > row_thresholds(rule.threshold, floor, now.stakes)
        if (budget := self._plan.limits.alerts_per_day) is None:
            return flags
        timeline, kept = self._timeline, np.zeros_like(flags)
        days = timeline.days[rows] if timeline.has_dates else np.zeros(len(rows))
        own = gains(scores, floor.theta if floor else rule.threshold, now.stakes)
        for day in np.unique(days):
            share = now.limits.daily_share or 1
            if timeline.has_dates:
                share = budget / np.sum(timeline.days == day)
            wanted = np.flatnonzero(flags & (days == day))
            count = int(share * np.sum(days == day) + 1e-9)
            if len(wanted) > count:
                keys = now.hashes()[wanted]
                batch = {"score": scores[wanted], "flag": 1, "key": keys, "subject": keys}
                batch["gain"] = own[wanted]
                wanted = wanted[first_alerts([pd.DataFrame(batch)], count)]
            kept[wanted] = True
        return kept

    def _hindsight(
        self,
        rules: dict[str, PolicyRule | None],
        results: dict[str, PolicyResult],
        period: int,
        now: PeriodRows,
    ) -> PolicyResult:
        """The best cut, within any budget, of whichever of the policies' models allows the best."""
        labels = self._timeline.labels[self._timeline.rows_of(period)]
        known, rivals = ~np.isnan(labels), [results[name] for name in rules if rules[name]]
        most = min(now.limits.daily_share or 1, now.limits.max_share or 1)
        # Calibrations of one model rank the rows alike, so one of them stands for all.
        models = {id(rule.eta.scorer): rule.eta for rule in rules.values() if rule}
        for eta in models.values() if known.any() else ():
            scores = now.scores(eta)
            cuts, fscores = fscore_curve(
                scores[known], labels[known], now.weights[known], now.plan.beta
            )
            shares = 1 - np.searchsorted(np.sort(scores), cuts, side="right") / len(scores)
            best = cuts[np.argmax(np.where(shares <= most, fscores, -1))]
            rivals.append(self._score(PolicyRule(eta, float(best)), period, now))
        found = max(rivals, key=lambda r: r.fscore or 0, default=results["flag_everyone"])
        return replace(found, expected_fscore=None, verdict=None)


def _tuned(fitted: FittedEta, since: float, now: PeriodRows) -> PolicyRule:
    """On all out-of-fold scores, if those from that time on hold no positive."""
    sample, scores = fitted.out_of_fold.sample, fitted.held_out_scores
    assert sample.times is not None
    rows, tuned_on = ~np.isnan(scores), sample.times >= since
    rows = rows & tuned_on if sample.labels[rows & tuned_on].any() else rows
    cut = tuned_threshold(scores[rows], sample.labels[rows], sample.weights[rows], now.plan.beta)
    stakes = now.stakes if np.ptp(now.weights) else None
    found = limit_rows(cut, now.scores(fitted.eta), now.weights, stakes, now.limits, now.plan.beta)
    return PolicyRule(fitted.eta, found.threshold, gain_floor=found.gain_floor)
