"""A test row that the model has trained on, or a copy or relative of one, would flatter it."""

from collections.abc import Mapping

from fbetacut.core.base.findings import Finding, counted
from fbetacut.core.columns import values
from fbetacut.core.cutting.threshold import MIN_POOL
from fbetacut.core.judging.profile import Glimpse
from fbetacut.core.model.sample import Sample
from fbetacut.core.screening.copies import other_rows
from fbetacut.core.screening.near_copies import count_copies


def find_overlap(
    test: Sample, training: Sample, pool: Glimpse, roles: Mapping[str, str], source: str
) -> list[Finding]:
    """With a time column, a group's later rows are what the model will be scored on."""
    labeled = training.originals.features if training.originals else training.features
    is_later = (
        test.times is not None
        and training.times is not None
        and test.times.min() > training.times.max()
    )
    for role in ["id"] if is_later else ["id", "group"]:
        if (name := roles.get(role)) in test.features.frame:
            ours, theirs = (values.as_text(f.frame[name]) for f in (test.features, labeled))
            if rows := int(ours.dropna().isin(theirs).sum()):
                return [_refusal(f"the {role} of {counted(rows, 'test row')}", source)]
    others = other_rows(test, other_rows(training, pool))
    reference = others.matrix if len(others) >= MIN_POOL else None
    if not is_later and (rows := count_copies(test.features.matrix, training, reference)):
        return [_refusal(f"a copy or near-copy of about {counted(rows, 'test row')}", source)]
    return []


def _refusal(held: str, source: str) -> Finding:
    message = f"The labeled table holds {held}, which would flatter F. Remove them from one."
    return Finding("error", message, source)
