"""θ̂ from ten million scores."""

from collections.abc import Iterator
from importlib.metadata import version
from importlib.util import find_spec

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from benchmarks.scale.timing import Line, best_seconds
from fbetacut import optimal_threshold
from fbetacut.core.probability.calibration import IDENTITY
from fbetacut.core.probability.scores import ScoresInMemory
from fbetacut.core.threshold.cut import solve_in_passes

PEER = "optimal-classification-cutoffs"


def threshold(rows: int = 10**7) -> Iterator[Line]:
    scores = expit(log_odds := np.random.default_rng(0).normal(-2, 1.5, rows))

    def by_brent() -> float:
        total = scores.sum()
        return brentq(lambda t: t * total - np.maximum(scores - t, 0).sum(), 0, 0.5, xtol=1e-14)

    falling = np.sort(scores)[::-1].astype(np.longdouble).cumsum()
    exact = float(np.max(falling / (falling[-1] + np.arange(1, rows + 1))))
    error = abs((theta := optimal_threshold(scores)) - exact)
    ours, brent = best_seconds(lambda: optimal_threshold(scores), by_brent)
    work, shown = f"`optimal_threshold` of {rows:,} scores", f"{ours * 1e3:.0f} ms"
    result = f"{brent / ours:.1f}× as fast; {error:.1g} from the closed form"
    is_met = brent >= 10 * ours and error < 1e-12
    yield Line(work, shown, f"`brentq`: {brent * 1e3:.0f} ms", result, "10×, exact", is_met)

    parts = [ScoresInMemory(part, np.ones(len(part))) for part in np.split(log_odds, 100)]
    streamed, brent = best_seconds(lambda: solve_in_passes(parts, IDENTITY, 1.0), by_brent)
    error = abs(solve_in_passes(parts, IDENTITY, 1.0)[0] - exact)
    yield Line(
        "The same in passes, as a run does it, with the forecast's sums",
        f"{streamed * 1e3:.0f} ms",
        f"`brentq`: {brent * 1e3:.0f} ms",
        f"{streamed / brent:.2f}× the time; {error:.1g} from the closed form",
        "1×, exact",
        streamed <= brent and error < 1e-12,
    )

    if find_spec("optimal_cutoffs") is None:
        yield Line(work, shown, f"not timed: `pip install {PEER}`", "")
        return
    from optimal_cutoffs.expected import dinkelbach_expected_fbeta_binary as by_peer

    answers = []
    [peer] = best_seconds(lambda: answers.append(by_peer(scores)), rounds=1)
    other = int(np.sum((scores > answers[0].threshold) != (scores > theta)))
    result = f"{peer / ours:,.0f}× as fast; {other:,} flags differ"
    yield Line(work, shown, f"`{PEER}` {version(PEER)}: {peer:.1f} s", result)
