"""Where the pool cannot, the champion can tell that new labels are verdicts on its flags."""

import os
from dataclasses import replace

import numpy as np

from fbetacut.core.sample import Sample
from fbetacut.core.screening.mismatch import MIN_POOL_TO_COMPARE, refuse_if_by_label
from fbetacut.core.screening.screen import Screened
from fbetacut.errors import InputError
from fbetacut.io.home import Home
from fbetacut.schemas.settings.flows import TrainSettings

# A smaller share of the labeled rows that are flagged moves F by about 0.01 or less.
_FEW_OF_THE_FLAGS = 0.05


def judge_new_labels(screened: Screened, pool_rows: int, settings: TrainSettings) -> Screened:
    mismatch, sample = screened.mismatch, screened.sample
    if mismatch and mismatch.may_be_by_label and _verdicts(sample, settings.model):
        return replace(screened, mismatch=replace(mismatch.by_features(), is_top_heavy=True))
    refuse_if_by_label(mismatch)
    if (
        pool_rows < MIN_POOL_TO_COMPARE
        and not settings.learning.has_class_rate
        and (new := _verdicts(sample, settings.model, _FEW_OF_THE_FLAGS))
    ):
        raise InputError(
            f"The {new:,} new labels are nearly all on rows that the champion flags, so the "
            "labeled rows are no longer like those that will be scored, and cannot stand in for "
            "them. Pass such rows, a few hundred or more, as --pool."
        )
    return screened


def _verdicts(sample: Sample, model: str, least: float = 0) -> int:
    """How many new rows the champion chose, if they are above this share of all that it flags."""
    if not os.environ.get("MLFLOW_TRACKING_URI") and not Home.find().mlflow_file.exists():
        return 0  # and `validate` should neither make a home nor wait for MLflow's import
    from fbetacut.registry.version_data import load_champion
    from fbetacut.registry.versions import Registry

    try:
        champion = load_champion(version := Registry(model).resolve(), version.load())
        recalled = champion.recall(sample)
    except InputError:  # no champion yet; the gate speaks of one that cannot be read
        return 0
    new, flagged = int(np.sum(~recalled.seen)), champion.flags(recalled, sample).sum()
    return new if champion.has_chosen(recalled, sample) and new > least * flagged else 0
