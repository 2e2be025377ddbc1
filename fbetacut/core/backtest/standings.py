"""Each policy against the default, paired by period, and which of them is clearly better."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from fbetacut.core.backtest.replay import PolicyResult
from fbetacut.core.threshold.intervals import Interval
from fbetacut.errors import InputError

# A smaller gain is not worth changing a job for.
_WORTH_IT = 0.005


@dataclass(frozen=True)
class Standing:
    """One policy over all periods."""

    fscore: float
    """Its mean F-score over the periods that have a positive."""
    gain: float
    """That mean less the default policy's."""
    gain_interval: Interval | None
    """The gain's 90% interval, paired by period."""
    is_clearly_better: bool
    """Whether the gain is beyond chance, and large enough to act on."""
    flagged: float
    """The mean number of flags in a period."""
    forecast_error: float | None
    """The mean distance between its expected and its realised F-score."""
    periods: list[PolicyResult]
    """How it did in each period."""


def compare_policies(steps: Sequence[Mapping[str, PolicyResult]]) -> dict[str, Standing]:
    """Periods are the units, since the rows of one share its luck."""
    by_policy = {name: [step[name] for step in steps] for name in steps[0]}
    fscores = {name: np.array([r.fscore for r in rs], float) for name, rs in by_policy.items()}
    scored = ~np.isnan(fscores["default"])
    if not scored.any() or all(r.threshold is None for r in by_policy["tuned_out_of_fold"]):
        raise InputError(
            "Too few periods: none has both enough earlier labels to train on, from at least three "
            "distinct times, and a positive of its own. Lower --label-delay or --periods, add "
            "earlier rows, or use a finer time column."
        )

    def standing(name: str) -> Standing:
        results, gains = by_policy[name], (fscores[name] - fscores["default"])[scored]
        gain, bounds, is_clear = float(gains.mean()), None, False
        if (count := len(gains)) > 1:
            error = gains.std(ddof=1) / np.sqrt(count)
            margin = float(stdtrit(count - 1, 0.95) * error)
            bounds = gain - margin, gain + margin
            # The best of many policies looks better than it is, so a winner needs more than 90%.
            is_clear = gain > max(stdtrit(count - 1, 1 - 0.05 / len(by_policy)) * error, _WORTH_IT)
        misses = [
            abs(r.fscore - r.expected_fscore)
            for r in results
            if r.fscore is not None and r.expected_fscore is not None
        ]
        return Standing(
            float(fscores[name][scored].mean()),
            gain,
            bounds,
            bool(is_clear) and name != "hindsight",
            float(np.mean([result.flagged for result in results])),
            float(np.mean(misses)) if misses else None,
            results,
        )

    return {name: standing(name) for name in by_policy}


def winner(standings: Mapping[str, Standing], has_limits: bool) -> str | None:
    """Flagging everyone keeps to no limit, so it cannot win where there are some."""
    clear = [
        name
        for name, found in standings.items()
        if found.is_clearly_better and not (has_limits and name == "flag_everyone")
    ]
    return max(clear, key=lambda name: standings[name].fscore, default=None)
