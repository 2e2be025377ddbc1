"""Where the pool cannot, the champion can tell that new labels are verdicts on its flags."""

from dataclasses import replace

import numpy as np

from fbetacut.core.judging.contest import Champion
from fbetacut.core.screening.selection import MIN_POOL_TO_COMPARE, refuse_if_by_label
from fbetacut.errors import InputError
from fbetacut.schemas.settings import TrainSettings
from fbetacut.stores.dossier import Dossier
from fbetacut.stores.registry import Registry, Version
from fbetacut.stores.saved_model import SavedModel
from fbetacut.tasks.step import io_step
from fbetacut.tasks.validation import ValidData

# A smaller share of the labeled rows that are flagged moves F by about 0.01 or less.
_FEW_OF_THE_FLAGS = 0.05


@io_step
def check_new_labels(data: ValidData, settings: TrainSettings) -> ValidData:
    mismatch, has_pool = data.screened.mismatch, data.pool.source.rows >= MIN_POOL_TO_COMPARE
    if mismatch and mismatch.may_be_by_label and _verdicts(data, settings):
        settled = replace(mismatch.by_features(), is_top_heavy=True)
        return replace(data, screened=replace(data.screened, mismatch=settled))
    refuse_if_by_label(mismatch)
    if (
        not has_pool
        and not settings.learning.shift.has_class_rate
        and (new := _verdicts(data, settings, _FEW_OF_THE_FLAGS))
    ):
        raise InputError(
            f"The {new:,} new labels are nearly all on rows that the champion flags, so the "
            "labeled rows are no longer like those that will be scored, and cannot stand in for "
            "them. Pass such rows, a few hundred or more, as --pool."
        )
    return data


def load_champion(version: Version, model: SavedModel) -> Champion:
    rule, dossier = model.rule, Dossier.of(version)
    seen = dossier.pool if dossier.pool.rows >= MIN_POOL_TO_COMPARE else dossier.training[0]
    share = seen.flagged_share(rule.threshold)
    return Champion(rule.eta, dossier.experience, model.roles, None, rule.threshold, share)


def _verdicts(data: ValidData, settings: TrainSettings, least: float = 0) -> int:
    """How many new rows the champion chose, if they are above this share of all that it flags."""
    try:
        champion = load_champion(version := Registry(settings.model).resolve(), version.load())
        recalled = champion.recall(data.sample)
    except InputError:  # no champion yet; the gate speaks of one that cannot be read
        return 0
    new, flagged = int(np.sum(~recalled.seen)), np.sum(recalled.scores > champion.live_threshold)
    return new if champion.has_chosen(recalled) and new > least * flagged else 0
