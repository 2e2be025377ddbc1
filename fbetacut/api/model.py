"""A version of a model, loaded into the caller's process."""

from typing import Any

from fbetacut.api.frames import collected, like
from fbetacut.api.messages import ModelReply
from fbetacut.registry.prediction import predict
from fbetacut.registry.saved_model import SavedModel
from fbetacut.reports.wording import decimal


class Model:
    def __init__(self, reply: ModelReply) -> None:
        self.name, self.version = reply.name, reply.version
        self._saved = SavedModel.from_files(reply.files.__getitem__, reply.name)
        self.threshold = self._saved.rule.threshold

    def predict(self, frame: Any) -> Any:
        """`score` and `flag` for each row, as the served model gives them."""
        return like(frame, predict(self._saved, collected(frame)))

    def __repr__(self) -> str:
        threshold = decimal(self.threshold)
        return f"<version {self.version} of {self.name!r}, which flags scores above {threshold}>"
