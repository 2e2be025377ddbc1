"""An MLflow model that does nothing: it gives one answer, made beforehand, to every request."""

from typing import Any

import pandas as pd

_ANSWER = pd.DataFrame({"score": [0.0], "flag": [0]})


class _Idle:
    def predict(self, rows: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        return _ANSWER


def _load_pyfunc(path: str) -> _Idle:
    return _Idle()
