"""Whether a champion and a candidate are doing the same job."""

from collections.abc import Mapping

from fbetacut.core.columns.contract import FeatureContract
from fbetacut.core.columns.labels import Classes, same_class
from fbetacut.core.columns.spelling import match_names
from fbetacut.errors import InputError
from fbetacut.schemas.settings import TrainSettings
from fbetacut.schemas.training import TrainingData


def check_same_task(
    contract: FeatureContract,
    roles: Mapping[str, str],
    classes: Classes,
    data: TrainingData,
    settings: TrainSettings,
) -> None:
    """The first three are the champion's. Its messages continue "Not comparable: ..."."""
    same_target = match_names([roles["target"]], [settings.target])
    if not (same_target and same_class(classes.positive, data.classes.positive)):
        raise InputError(
            f"it flags {roles['target']!r} = {classes.positive!r}, and this run "
            f"{settings.target!r} = {data.classes.positive!r}."
        )
    for sample in filter(None, (data.sample, data.test)):
        try:
            contract.encode(sample.features.frame)
        except InputError as error:
            raise InputError(f"it cannot score these rows. {error}") from None
