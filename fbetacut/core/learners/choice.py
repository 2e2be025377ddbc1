"""The learner that the settings ask for."""

from fbetacut.core.learners.blend import BlendLearner
from fbetacut.core.learners.local.learner import LocalLearner
from fbetacut.core.learners.protocols import Learner
from fbetacut.core.settings import Learning


def choose_learner(learning: Learning) -> Learner:
    if learning.estimator == "local_polynomial":
        return LocalLearner(learning.local_polynomial)
    return BlendLearner(learning.threads, bends=learning.calibrate)
