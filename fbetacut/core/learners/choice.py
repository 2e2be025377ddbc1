"""The learner that the settings ask for."""

from fbetacut.core.learners.blend import BlendLearner
from fbetacut.core.learners.local.learner import LocalLearner
from fbetacut.core.learners.own_scores import OwnScoresLearner
from fbetacut.core.learners.protocols import Learner
from fbetacut.core.settings import Learning
from fbetacut.core.text.encoder_files import load_encoder


def choose_learner(
    learning: Learning, text_encoder: str | None = None, score_column: str | None = None
) -> Learner:
    if score_column is not None:
        return OwnScoresLearner()
    if learning.estimator == "local_polynomial":
        return LocalLearner(learning.local_polynomial)
    encoder = load_encoder(text_encoder) if text_encoder else None
    return BlendLearner(learning.threads, learning.calibrate, encoder)
