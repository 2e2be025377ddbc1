"""Whether a candidate is shown to be worse than the champion in one segment."""

from collections.abc import Mapping, Sequence

import numpy as np

from fbetacut.core.base.arrays import Flags, Indices
from fbetacut.core.base.findings import quote
from fbetacut.core.gate.comparison import Comparison, compare
from fbetacut.core.sample import Sample
from fbetacut.core.threshold.segmenting import Segmenting

# Of naming any segment, when the two are equal in all. Half each for new rows, and for all rows.
_CHANCE = 0.025


def worse_segments(
    segmenting: Segmenting, rules: Sequence[Flags], sample: Sample, rows: Indices, beta: float
) -> dict[str, Comparison]:
    """By name. `rules` are the candidate's flags and the champion's, for `rows` of the sample."""
    codes = segmenting.codes_in(sample.features.frame)[rows]
    names, (ours, theirs) = segmenting.names_by_code, rules
    present, found = np.unique(codes), {}
    for code in present:
        own = codes == code
        each = compare(ours[own], theirs[own], sample, rows[own], beta, _CHANCE / len(present))
        if each.high < 0:
            found[names[code]] = each
    return found


def worse_sentence(column: str, worse: Mapping[str, Comparison], beta: float) -> str:
    return " ".join(
        f"It is shown to be worse where {quote(column)} is {quote(name)}: F{beta:g} "
        f"{each.fscore:.3f} against {each.rival_fscore:.3f} on {each.rows:,} rows."
        for name, each in worse.items()
    )
