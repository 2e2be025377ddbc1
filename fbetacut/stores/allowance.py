"""A day's alert budget, held across batches, retries and machines.

Before it writes a flag, a scoring run adds its alerts to the day's list, and stores that with its
MLflow run. A run that then fails keeps its grant, since its flags may be out.
"""

import datetime as dt
from collections.abc import Iterable

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException

from fbetacut.core.base.arrays import Indices
from fbetacut.core.base.hashing import Hashes
from fbetacut.core.cutting.budget import NO_ALERTS, grant, shortlist
from fbetacut.errors import ServiceError
from fbetacut.stores.connection import connect, is_missing
from fbetacut.stores.registry import Registry
from fbetacut.stores.registry_lock import registry_lock
from fbetacut.stores.runs import Run

# Little-endian 64-bit hashes. Another layout would get another name.
_FILE = "alerts-1.bin"


def claim_alerts(
    run: Run, model: str, date: dt.date, chunks: Iterable[pd.DataFrame], budget: int
) -> Indices:
    """The positions of the rows that may be flagged."""
    rows = shortlist(chunks, budget, _raised(model, date))  # slow, so not under the lock
    with registry_lock(Registry(model)) as claim:
        kept, raised = grant(rows, budget, before := _raised(model, date))
        if len(raised) > len(before):
            run.log_files({_FILE: raised.astype("<u8").tobytes()})
            claim.confirm()
            run.tag({"alerts_date": date, "alerts_so_far": len(raised), "alerts_run": run.id})
    return kept


def _raised(model: str, date: dt.date) -> Hashes:
    if not (runs := Run.tags_of(model, f"tags.alerts_date = '{date}'")):
        return NO_ALERTS
    latest = max(runs, key=lambda tags: int(tags["alerts_so_far"]))
    try:
        return np.frombuffer(Run.open(latest["alerts_run"]).read_file(_FILE), "<u8")
    except (MlflowException, OSError) as error:
        if not _is_gone(latest["alerts_run"]):
            raise ServiceError(
                f"The list of the alerts of {date} cannot be read from MLflow's artifacts. Check "
                f"that store, and run this again. It said: {str(error)[:300]}"
            ) from None
    # They still count, though nobody knows whose they were.
    return np.zeros(int(latest["alerts_so_far"]), np.uint64)


def _is_gone(run_id: str) -> bool:
    try:
        return _FILE not in [file.path for file in connect().list_artifacts(run_id)]
    except MlflowException as error:
        return is_missing(error)
