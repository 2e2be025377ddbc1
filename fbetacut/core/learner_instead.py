"""What our learner would reach on the labels that a user's own scores were cut on."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from fbetacut.core import procedure
from fbetacut.core.base.findings import Finding
from fbetacut.core.evaluation.held_out import Evaluation, evaluate
from fbetacut.core.features.contract import FeatureContract
from fbetacut.core.features.encoded import Features
from fbetacut.core.figures import Estimate, LearnerInstead
from fbetacut.core.learners.protocols import Learner
from fbetacut.core.monitoring.profile import Subsample
from fbetacut.core.probability.eta import LikePool, correct_shift
from fbetacut.core.probability.scores import ScoresInMemory
from fbetacut.core.result import Result
from fbetacut.core.sample import Sample
from fbetacut.core.screening.screen import Screened, screen
from fbetacut.core.settings import Learning
from fbetacut.core.threshold.cut import solve_cut
from fbetacut.errors import InputError

# In F. More labels of the same columns seldom bring as much.
_SUSPECT_LEAD = 0.15


def try_learner(
    own: Result,
    test: Sample | None,
    contract: FeatureContract,
    learner: Learner,
    learning: Learning,
    roles: Collection[str],
) -> Result:
    """`contract` reads the table's other columns. What is wrong with those never stops the run."""
    if own.measured is None:
        return own
    try:
        screened = _screen(own.trained.screened.sample.under(contract), learning, roles)
        ours = _measure(own, screened, test, learner, learning)
    except InputError as error:
        message = f"Our learner was not tried on the other columns. {error}"
        return own.with_findings([Finding("note", message)])
    found = LearnerInstead(
        columns=len(screened.sample.features.contract.inputs),
        fscore=Estimate(value=ours.measured.fscore, interval=ours.intervals["fscore"]),
    )
    result = replace(own, training=replace(own.trained, learner_instead=found))
    theirs, highest = own.measured.measured.fscore or 0, max(ours.intervals["fscore"] or [0])
    if theirs - (ours.measured.fscore or 0) < _SUSPECT_LEAD or theirs <= highest:
        return result
    message = (
        f"Your scores reach an F of {theirs:.2f}, and our learner {ours.measured.fscore or 0:.2f} "
        "on the other columns. Unless your model knows more than those, it may have learned from "
        "these labels, and then every figure is too high."
    )
    return result.with_findings([Finding("warning", message)])


def _screen(sample: Sample, learning: Learning, roles: Collection[str]) -> Screened:
    """Without the pool, which need not have these columns, and without columns that leak."""
    nothing = Subsample.unscored(Features.empty(sample.features.contract), np.empty(0))
    screened = screen(sample, nothing, learning, roles)
    sample = screened.sample.without(screened.leaks)
    if not sample.features.contract.features:
        raise InputError("They are ids, or give the label away.")
    return Screened(sample)


def _measure(
    own: Result, screened: Screened, test: Sample | None, learner: Learner, learning: Learning
) -> Evaluation:
    """At the same class rate, by the same weights and within the same limits."""
    cut, theirs, no_pool = own.cut, own.trained.fitted.out_of_fold, ScoresInMemory.empty()
    at_rate = {"class_rate": own.eta.calibrator.class_rate, "prior_correction": False}
    fitted = procedure.fit(screened.sample, learning, cut.seed, learner)
    fitted = correct_shift(fitted, learning.model_copy(update=at_rate), no_pool)
    ours = solve_cut(fitted.eta, no_pool, cut.beta, cut.seed, fitted.out_of_fold, cut.limits)
    if theirs.like_pool:
        weights = pd.Series(theirs.like_pool.weights, theirs.sample.features.frame.index)
        like_pool = LikePool(weights[screened.sample.features.frame.index].to_numpy())
        fitted = replace(fitted, out_of_fold=replace(fitted.out_of_fold, like_pool=like_pool))
    return evaluate(fitted, ours, test and test.under(fitted.eta.contract))
