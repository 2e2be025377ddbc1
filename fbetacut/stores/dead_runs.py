"""A command that is killed outright leaves nobody to say so in MLflow, until the next one."""

from collections.abc import Callable
from contextlib import suppress

from fbetacut.schemas.settings import ModelSettings
from fbetacut.stores.mlflow_faults import DeniedError
from fbetacut.stores.owner import DIED, has_died, is_elsewhere
from fbetacut.stores.runs import Run
from fbetacut.stores.webhook import notify


def close_dead_runs(
    settings: ModelSettings, flow_has_ended: Callable[[str], bool] = lambda _: False
) -> None:
    """Only Prefect can tell of a process on another machine, and not every command has Prefect."""
    for run in Run.search(settings.model, "attributes.status = 'RUNNING'"):
        tags = run.read()[1]
        process, flow_run = tags.get("process", ""), tags.get("prefect_flow_run_id")
        is_dead = (
            flow_has_ended(flow_run) if flow_run and is_elsewhere(process) else has_died(process)
        )
        with suppress(DeniedError):  # left to a user who may write to its experiment
            if is_dead and run.abandon(DIED):
                text = f"fbetacut, model {settings.model}: {tags['flow']} crashed. {DIED}"
                if fault := notify(settings.webhook_env, f"{text}\n{run.url}"):
                    run.tag({"notification": fault})
