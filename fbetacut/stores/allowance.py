"""A day's alert budget, held across batches, retries and machines.

Each scoring run notes what it was granted as tags of its MLflow run, before it writes a flag. A
run that then fails keeps its grant, since its flags may be out; its retry gets the same again.
"""

import datetime as dt

from fbetacut.stores.registry import Registry
from fbetacut.stores.registry_lock import registry_lock
from fbetacut.stores.runs import Run


def claim_alerts(run: Run, model: str, date: dt.date, batch: str, wanted: int, budget: int) -> int:
    """How many of the wanted alerts this batch may raise."""
    with registry_lock(Registry(model)) as claim:
        grants: dict[str, int] = {}
        for tags in Run.tags_of(model, f"tags.alerts_date = '{date}'"):
            other = tags["alerts_batch"]
            grants[other] = max(grants.get(other, 0), int(tags["alerts_granted"]))
        spent = sum(count for other, count in grants.items() if other != batch)
        granted = min(wanted, max(budget - spent, 0))
        claim.confirm()
        run.tag({"alerts_date": date, "alerts_batch": batch, "alerts_granted": granted})
    return granted
