"""A day's alert budget, held across batches, retries and machines.

Before it writes a flag, a scoring run adds its alerts to the day's list, and stores that with its
MLflow run. A run that then fails keeps its grant, since its flags may be out. The registered
model notes the latest day's count too, which so outlasts a purge of the runs.
"""

import datetime as dt
import json
from collections.abc import Callable

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException

from fbetacut.core.base.arrays import Indices
from fbetacut.core.base.hashing import Hashes
from fbetacut.core.threshold.budget import NO_ALERTS, grant
from fbetacut.registry.faults import is_missing
from fbetacut.registry.lock import registry_lock
from fbetacut.registry.runs import Run
from fbetacut.registry.versions import Registry

# Little-endian 64-bit hashes. Another layout would get another name.
_FILE = "alerts-1.bin"
_TAG = "alerts"

# A batch's best flagged rows, given the budget and the alerts that the day has raised.
Shortlist = Callable[[int, Hashes], pd.DataFrame]


def claim_alerts(run: Run, model: str, date: dt.date, shortlist: Shortlist, budget: int) -> Indices:
    """The positions of the rows that may be flagged."""
    registry = Registry(model)
    rows = shortlist(budget, _raised(registry, date))  # slow, so not under the lock
    with registry_lock(registry) as claim:
        kept, raised = grant(rows, budget, before := _raised(registry, date))
        if len(raised) > len(before):
            run.log_files({_FILE: raised.astype("<u8").tobytes()})
            claim.confirm()
            count = {"alerts_date": str(date), "alerts_so_far": len(raised), "alerts_run": run.id}
            run.tag(count)
            if str(date) >= _noted(registry).get("alerts_date", ""):
                registry.client.set_registered_model_tag(model, _TAG, json.dumps(count))
    return kept


def _raised(registry: Registry, date: dt.date) -> Hashes:
    counts = Run.tags_of(registry.model, f"tags.alerts_date = '{date}'")
    if (noted := _noted(registry)).get("alerts_date") == str(date):
        counts.append(noted)
    if not counts:
        return NO_ALERTS
    latest = max(counts, key=lambda count: int(count["alerts_so_far"]))
    try:
        return np.frombuffer(Run.open(latest["alerts_run"]).read_file(_FILE), "<u8")
    except (MlflowException, FileNotFoundError) as error:
        if isinstance(error, MlflowException) and not is_missing(error):
            raise
    # They still count, though nobody knows whose they were.
    return np.zeros(int(latest["alerts_so_far"]), np.uint64)


def _noted(registry: Registry) -> dict[str, str]:
    registered = registry.read()
    return json.loads(registered.tags.get(_TAG, "{}")) if registered else {}
