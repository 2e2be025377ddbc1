"""Whether late labels and recorded decisions fit together."""

from collections.abc import Callable

import pandas as pd

from fbetacut.core.audit.id_spellings import look_rounded, spellings
from fbetacut.core.audit.joining import LateLabels
from fbetacut.core.audit.review import Review
from fbetacut.core.base.findings import Finding, counted, quote, quoted
from fbetacut.core.base.hashing import hash_text
from fbetacut.schemas.settings import AuditSettings


def check_match(
    joined: pd.DataFrame,
    labels: LateLabels,
    recorded_ids: list[str],
    was_decided_earlier: Callable[[pd.Series], bool] | None,
    settings: AuditSettings,
) -> list[Finding]:
    """`was_decided_earlier` looks keys up in what is left of the record, if anything is."""
    findings = []
    ids = labels.rows.drop_duplicates("key")
    if look_rounded(ids["id"], recorded_ids):
        message = (
            f"The labels' ids have been rounded as numbers, such as {quoted(ids['id'][:2])}; ids "
            f"in the record look like {quoted(recorded_ids)}. Export the id column as text."
        )
        return [Finding("error", message)]
    unknown = ids["id"][~ids["key"].isin(joined["key"])]
    where = f"the record's last {settings.periods} periods" if was_decided_earlier else "the record"
    if len(unknown):
        is_all = len(unknown) == len(ids)
        if is_all and settings.positives_only and was_decided_earlier:
            keys = hash_text(pd.concat([ids["id"], spellings(ids["id"])]))
            is_all = not was_decided_earlier(pd.Series(keys))  # the latest periods may be quiet
        message = (
            f"{len(unknown):,} of {counted(len(ids), 'labeled id')} have no decision in "
            f"{where}, such as {quoted(unknown[:2])}; ids there look like {quoted(recorded_ids)}. "
        ) + ("Check --model, --id and how the ids are written." if is_all else "They are left out.")
        findings.append(Finding("error" if is_all else "warning", message))
    if settings.segment and not {"segment", "label_segment"} & {*joined}:
        message = (
            f"The record has no column {quote(settings.segment)}, nor a feed of both classes. "
            "Check it; to keep a column that is no feature, list it under record.columns before "
            "scoring."
        )
        findings.append(Finding("error", message))
    is_unjudged = joined["mature"] & joined["label"].isna() & joined["key"].isin(ids["key"])
    if early := int(is_unjudged.sum()):
        message = f"Not judged by a label that is older than it: {counted(early, 'decision')}."
        findings.append(Finding("warning", message))
    return findings


def coverage_findings(review: Review) -> list[Finding]:
    findings = []
    if (days := review.awaited_days) and review.overall.labeled:
        message = f"Not judged, for want of any label: {counted(days, 'day')} of decisions."
        findings.append(Finding("warning", message))
    if review.overall.unknown and review.overall.labeled:
        message = (
            "For F and recall, label every row, or a random sample of the unflagged rows too. If "
            "the labels are such a sample, with no complaint among them, say so with "
            "--random-labels (audit.random_labels). If rows are still being labeled, set "
            "--label-wait."
        )
        findings.append(Finding("warning", message))
    return findings


def weight_findings(column: str | None, is_weighted: bool) -> list[Finding]:
    if column is None or is_weighted:
        return []
    message = (
        f"Training weighted the rows by column {quote(column)}, but some scored table lacked it. "
        "So every row counts once here, and these figures are not comparable with training's."
    )
    return [Finding("warning", message)]
