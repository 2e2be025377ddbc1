"""The commands' checks as the estimator makes them: what they refuse is an error here."""

import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.validation import column_or_1d

from fbetacut.core.base.arrays import Indices
from fbetacut.core.base.findings import Finding
from fbetacut.core.features.encoded import Features
from fbetacut.core.features.labels import same_class
from fbetacut.core.frames import Reference
from fbetacut.core.learners.custom import check_rows_are_new, is_frozen
from fbetacut.core.monitoring.drift import compare_with_training
from fbetacut.core.monitoring.profile import Subsample
from fbetacut.core.procedure import PoolInMemory, profile_pool, profile_training
from fbetacut.core.result import Result
from fbetacut.core.sample import Sample
from fbetacut.core.screening.screen import Screened, screen
from fbetacut.core.settings import Learning, PoolCheck
from fbetacut.errors import InputError


def screen_labels(sample: Sample, pool: Features, estimator: Any, learning: Learning) -> Screened:
    if is_frozen(estimator):  # it needs all its columns, and learns nothing from these rows
        learning = learning.model_copy(update={"trusted_columns": [*sample.features.frame]})
    screened = screen(sample, Subsample.unscored(pool, np.ones(len(pool))), learning)
    for name, evidence in screened.leaks.items():
        raise InputError(
            f"Column {name!r} gives the label away: {evidence}. It seems to be filled in after the "
            "outcome, so drop it. If it is known when rows are scored, list it in trusted_columns."
        )
    warn_of(screened.findings)
    return screened


def check_pool(
    result: Result, scored: PoolInMemory, estimator: Any, trusted: list[str]
) -> Reference:
    limits, out_of_fold = PoolCheck(ignore=trusted), result.trained.fitted.out_of_fold
    pool = profile_pool(result.eta, scored)
    training = profile_training(result, pool, limits)
    findings = compare_with_training(training, pool, result.cut.threshold, limits)
    if broken := [found.message for found in findings if found.severity == "error"]:
        remedy = "Mend it or, if this is expected, list the column in trusted_columns."
        raise InputError(f"X_unlabeled looks broken. {' '.join(broken)} {remedy}")
    if is_frozen(estimator):
        check_rows_are_new(out_of_fold.log_odds, scored.log_odds)
    if out_of_fold.like_pool and out_of_fold.like_pool.unknown:
        findings.append(Finding("warning", out_of_fold.like_pool.unknown))
    warn_of(findings)
    return Reference(training, pool, trusted)


def read_labels(y: ArrayLike, classes: list[Any]) -> Indices:
    """Each label's class. It may be spelt as the commands allow, such as "1" for 1."""
    codes, distinct = pd.factorize(column_or_1d(y), use_na_sentinel=False)
    positions = []
    for label in distinct.tolist():
        same = [c for c in classes if not pd.isna(label) and c == label]
        if len(same := same or [c for c in classes if same_class(str(c), str(label))]) != 1:
            raise InputError(
                f"y holds {label!r}, which is not among the classes {classes}. Spell them as in "
                "fit, and leave out rows without a label."
            )
        positions.append(classes.index(same[0]))
    return np.array(positions, np.intp)[codes]


def names(columns: Sequence[str] | None) -> list[str]:
    """One name may stand for a list of one."""
    return [] if columns is None else [*map(str, np.atleast_1d(columns))]


def warn_of(findings: Iterable[Finding], stacklevel: int = 4) -> None:
    for finding in findings:
        if finding.severity == "warning":
            warnings.warn(str(finding), stacklevel=stacklevel)
