"""How far the forecast has missed in audits, kept as a tag of each audit's MLflow run."""

import json
from collections.abc import Mapping
from itertools import islice

from fbetacut.core.audit.outcome import Outcome
from fbetacut.registry.runs import Run, search_runs

# As many as fit into a tag.
_MOST_PERIODS = 100
_MOST_AUDITS = 100


def keep_misses(run: Run, periods: Mapping[str, Outcome], beta: float, period: str) -> None:
    """A labeled period without an F is kept as null, to take back what an earlier audit said."""
    labeled = sorted(name for name, outcome in periods.items() if outcome.labeled)
    misses = {name: _miss(periods[name]) for name in labeled[-_MOST_PERIODS:]}
    if misses:
        run.tag({"misses": json.dumps(misses), "misses_beta": float(beta), "misses_by": period})


def audited_misses(model: str, beta: float) -> list[tuple[float, float]]:
    """Realised less expected F, and its standard deviation by chance, the oldest period first.

    The latest audit of a period counts. Days, weeks and months overlap, so only one kind does.
    """
    finished = f"attributes.status = 'FINISHED' AND tags.misses_beta = '{float(beta)}'"
    latest_first = [*islice(search_runs(model, finished), _MOST_AUDITS)]
    misses: dict[str, list[float] | None] = {}
    for run in reversed(latest_first):
        if run.data.tags["misses_by"] == latest_first[0].data.tags["misses_by"]:
            misses |= json.loads(run.data.tags["misses"])
    return [(found[0], found[1]) for _, found in sorted(misses.items()) if found][-_MOST_PERIODS:]


def _miss(outcome: Outcome) -> list[float] | None:
    if outcome.fscore is None or outcome.expected_fscore is None or outcome.fscore_sd is None:
        return None
    return [round(outcome.fscore - outcome.expected_fscore, 6), round(outcome.fscore_sd, 6)]
