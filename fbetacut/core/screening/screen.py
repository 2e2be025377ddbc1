"""The screening of a labeled table, which the flows, the backtest and the estimator share."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace

import pandas as pd

from fbetacut.core.base.findings import Finding, counted
from fbetacut.core.features.contract import FeatureContract
from fbetacut.core.monitoring.profile import Subsample
from fbetacut.core.sample import Sample
from fbetacut.core.screening.copies import find_copies, merge_copies, other_rows, with_groups
from fbetacut.core.screening.id_columns import EntityColumn, find_entity_columns, leave_out_row_ids
from fbetacut.core.screening.interpolation import interpolated_share
from fbetacut.core.screening.leaks import find_leaks
from fbetacut.core.screening.mismatch import (
    MIN_POOL_TO_COMPARE,
    Mismatch,
    find_mismatch,
    mismatch_of_chosen,
    refuse_if_by_label,
)
from fbetacut.core.screening.near_copies import find_near_copies
from fbetacut.core.screening.text import find_text_copies
from fbetacut.core.settings import Learning
from fbetacut.core.threshold.solver import MIN_POOL
from fbetacut.errors import InputError

# Fewer rows are too often even by chance.
_MANY_ROWS = 100
_COLUMNS_OF_A_NEAR_COPY = 4
# A smaller share of chosen rows hardly changes the labels' mix.
_FEW_CHOSEN = 0.05

# The pool in the columns of a sample, and without its rows.
_PoolFor = Callable[[Sample], Subsample]


@dataclass(frozen=True)
class Screened:
    """`group` is a column that was found to name groups of rows.

    `leaks` holds the columns that are shown to give the label away, each with the evidence.
    """

    sample: Sample
    findings: list[Finding] = field(default_factory=list)
    group: str | None = None
    leaks: dict[str, str] = field(default_factory=dict)
    mismatch: Mismatch | None = None

    def roles(self, stated: Mapping[str, str]) -> dict[str, str]:
        return ({"group": self.group} if self.group else {}) | dict(stated)


def screen(
    sample: Sample,
    pool: Subsample,
    learning: Learning,
    roles: Collection[str] = (),
    numbers: Collection[str] = (),
) -> Screened:
    """`pool` is read by the sample's contract. The result's may have fewer features.

    Columns with `roles` are not taken for groups, nor stated `numbers` for row ids.
    """
    if not sample.features.contract.features:
        return Screened(sample)
    pool_for = _other_rows_of(pool, sample.features.contract)
    sample, on_ids = leave_out_row_ids(sample, [*learning.trusted_columns, *numbers])
    screened = _screen(sample, pool_for, learning, roles, numbers)
    refuse_if_by_label(screened.mismatch)
    return replace(screened, findings=on_ids + screened.findings)


def screen_provisionally(
    sample: Sample,
    pool: Subsample,
    learning: Learning,
    roles: Collection[str],
    numbers: Collection[str],
) -> Screened:
    """`screen` without its first and last step, which `train` takes at other times.

    Row ids go before the pool is checked, which need not have them. And labels that seem to be
    resampled are refused only after the champion was asked whether they are verdicts on its flags.
    """
    return _screen(sample, _other_rows_of(pool, sample.features.contract), learning, roles, numbers)


def _other_rows_of(pool: Subsample, contract: FeatureContract) -> _PoolFor:
    """The pool is narrowed and hashed once for each set of columns that the sample comes to."""
    pool, narrowed = pool.in_order(), dict[tuple[str, ...], Subsample]()

    def pool_for(sample: Sample) -> Subsample:
        fewer = sample.features.contract
        if (columns := tuple(fewer.inputs)) not in narrowed:
            narrowed.clear()  # a column that is left out never returns
            narrowed[columns] = pool.under(contract, fewer)
        return other_rows(sample, narrowed[columns])

    return pool_for


def _screen(
    sample: Sample,
    pool_for: _PoolFor,
    learning: Learning,
    roles: Collection[str],
    numbers: Collection[str],
) -> Screened:
    trusted, as_given = learning.trusted_columns, sample.labels
    sample, group, findings = _separate(sample, pool_for, [*trusted, *numbers], [*trusted, *roles])
    pool = pool_for(sample)
    if (contract := sample.features.contract).texts:
        sample = replace(sample, pool=pool.features(contract))

    leaks = find_leaks(sample, pool.matrix if len(pool) else None, trusted)
    findings += [Finding("warning", leak.warning()) for leak in leaks]
    proven = {leak.column: leak.evidence for leak in leaks if leak.is_proven}
    is_chosen = sample.labeling.is_chosen.mean() > _FEW_CHOSEN
    if is_chosen and not proven:
        _check_chosen(pool, learning)
    if proven or learning.has_class_rate:
        return Screened(sample, findings, group, proven)

    # A few natural copies must not hide that the classes are even.
    labels = as_given if len(sample) > 0.9 * len(as_given) else sample.labels
    is_even = bool(2 * labels.sum() == len(labels))
    if is_even and not is_chosen and len(labels) >= _MANY_ROWS and len(pool) < MIN_POOL:
        message = (
            "Exactly half of the labels are positive. If they were balanced, the figures are too "
            "high for real rows: pass a pool of those, or set class_rate."
        )
        findings.append(Finding("warning", message))

    find = mismatch_of_chosen if is_chosen else find_mismatch
    if (mismatch := find(sample, pool, is_even)) is None:
        return Screened(sample, findings, group)
    mismatch = mismatch.by_features() if learning.chosen_by_features else mismatch
    labeling = replace(sample.labeling, is_selected=mismatch.began_at_random)
    how = "hold more high scores than" if mismatch.is_top_heavy else "score otherwise than"
    message = f"The labeled rows {how} the pool, so each is weighted to stand for its like there."
    findings.append(Finding("note", message))
    return Screened(replace(sample, labeling=labeling), findings, group, mismatch=mismatch)


def _check_chosen(pool: Subsample, learning: Learning) -> None:
    cause = "Rows that `select` chose are not like those that will be scored"
    if learning.has_class_rate:
        raise InputError(
            f"{cause}, and their share of positives needs no correcting. Leave out class_rate and "
            "prior_correction, and any labeled table that was resampled by label."
        )
    if len(pool) < MIN_POOL_TO_COMPARE:
        raise InputError(f"{cause}. Pass the table that they were chosen from as --pool.")


def _separate(
    sample: Sample, pool_for: _PoolFor, not_ids: list[str], not_groups: list[str]
) -> tuple[Sample, str | None, list[Finding]]:
    """Merge copies, and group each customer's rows. Also gives the column that names them."""
    entities = _find_entities(sample, pool_for(sample), not_groups)
    names = [column for column in entities if column.is_name]
    merged, findings = _leave_out_names(sample, [column.name for column in names])
    merged = with_groups(merged, names[0].groups) if names else merged
    merged, on_copies = _merge(merged, pool_for(merged))
    if on_copies:  # copies share every value, so no column stood out among them
        merged, on_ids = leave_out_row_ids(merged, not_ids)
        findings += on_copies + on_ids
        entities = names or _find_entities(merged, pool_for(merged), not_groups)
    if entities and not names:
        merged = with_groups(merged, entities[0].groups)
    if sample.groups is None and merged.groups is not None and pd.Index(merged.groups).is_unique:
        merged = merged.grouped(None)
    if entities and merged.groups is not None:
        message = (
            f"Rows with the same {(names or entities)[0].name!r} belong together, and are held out "
            "together, as with a group column (trusted_columns)."
        )
        findings.append(Finding("note", message))
    return merged, names[0].name if names else None, findings


def _find_entities(sample: Sample, pool: Subsample, not_groups: list[str]) -> list[EntityColumn]:
    reference = pool if len(pool) >= MIN_POOL else None
    return find_entity_columns(sample, reference, not_groups)


def _leave_out_names(sample: Sample, names: list[str]) -> tuple[Sample, list[Finding]]:
    contract = sample.features.contract
    names = [name for name in names if name in contract.inputs]
    if not names or len(names) == len(contract.inputs):
        return sample, []
    cause = "it names rows that belong together, and teaches nothing about others (trusted_columns)"
    findings = [Finding("warning", f"Column {name!r} is left out: {cause}.") for name in names]
    return sample.without(names), findings


def _merge(sample: Sample, pool: Subsample) -> tuple[Sample, list[Finding]]:
    rows, reference = len(sample), pool.matrix if len(pool) >= MIN_POOL else None
    if copies := find_copies(sample, None if reference is None else pool.hashes):
        sample = merge_copies(sample, copies)
    if found := interpolated_share(sample):
        label, share = found
        raise InputError(
            f"About {share:.0%} of the {'positives' if label else 'negatives'} lie exactly between "
            "two others, so they seem to be made up by resampling, as with SMOTE. They would "
            "flatter every figure, and a rare class needs no balancing here. Export the real rows."
        )
    if sample.features.contract.texts:
        sample = _merge_by_text(sample, pool if len(pool) >= MIN_POOL else None)
    elif copies := find_near_copies(sample, reference):
        sample = merge_copies(sample, copies)
    if len(sample) == rows:
        return sample, []
    message = (
        f"Copies and near-copies count once: the {rows:,} labeled rows are "
        f"{counted(len(sample), 'different row')}, {sample.labels.sum():,} of them positive."
    )
    return sample, [Finding("warning", message)]


def _merge_by_text(sample: Sample, pool: Subsample | None) -> Sample:
    """Rows are only held out together where they may still differ in what they teach: if their
    other columns alone are alike, or no pool shows that such texts are no repeats by nature.
    """
    if copies := find_text_copies(sample, pool):
        sample = merge_copies(sample, copies) if pool else with_groups(sample, copies.sets)
    contract = sample.features.contract
    others = sample.without([column.name for column in contract.texts])
    if len(others.features.contract.features) < _COLUMNS_OF_A_NEAR_COPY:
        return sample
    reference = pool.under(contract, others.features.contract).matrix if pool else None
    copies = find_near_copies(others, reference)
    return with_groups(sample, copies.sets) if copies else sample
