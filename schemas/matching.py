"""Whether late labels and recorded decisions fit together."""

import pandas as pd

from fbetacut.core.audit.joining import LateLabels
from fbetacut.core.audit.review import Review
from fbetacut.core.base.findings import Finding, counted, quoted
from fbetacut.schemas.settings import AuditSettings

# Below this ratio of the two coverages, being flagged plainly decides who gets a label.
_EVEN_COVERAGE = 0.8


def check_match(
    joined: pd.DataFrame,
    labels: LateLabels,
    recorded_ids: list[str],
    is_whole_record: bool,
    settings: AuditSettings,
) -> list[Finding]:
    findings = []
    ids = labels.rows.drop_duplicates("key")
    unknown = ids["id"][~ids["key"].isin(joined["key"])]
    where = "the record" if is_whole_record else f"the record's last {settings.periods} periods"
    if len(unknown):
        # The latest periods may well have no positive, while the feed lists earlier ones.
        is_all = len(unknown) == len(ids) and (is_whole_record or not settings.positives_only)
        message = (
            f"{len(unknown):,} of {counted(len(ids), 'labeled id')} have no decision in "
            f"{where}, such as {quoted(unknown[:2])}; ids there look like {quoted(recorded_ids)}. "
        ) + ("Check --model, --id and how the ids are written." if is_all else "They are left out.")
        findings.append(Finding("error" if is_all else "warning", message))
    if settings.segment and "segment" not in joined:
        message = (
            f"The record has no column {settings.segment!r}, nor a feed of both classes. Check it;"
            " to keep a column that is no feature, list it under record.columns before scoring."
        )
        findings.append(Finding("error", message))
    is_unjudged = joined["mature"] & joined["label"].isna() & joined["key"].isin(ids["key"])
    if early := int(is_unjudged.sum()):
        message = f"Not judged by a label that is older than it: {counted(early, 'decision')}."
        findings.append(Finding("warning", message))
    return findings


def coverage_findings(review: Review) -> list[Finding]:
    overall = review.overall
    flagged, unflagged = overall.flagged_coverage, overall.unflagged_coverage
    if (
        flagged is None
        or unflagged is None
        or min(flagged, unflagged) >= _EVEN_COVERAGE * max(flagged, unflagged)
    ):
        return []
    message = f"Labels cover {flagged:.1%} of the flagged rows and {unflagged:.1%} of the others. "
    if overall.positive_rate is None:
        message += "Recall and F are unknown until a random sample of both is labeled."
    else:
        message += "Recall and F hold only if the labeled rows of each kind are a random sample."
    return [Finding("warning", message)]
