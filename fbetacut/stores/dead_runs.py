"""A command that is killed outright leaves nobody to say so in MLflow, until the next one."""

from fbetacut.schemas.settings import ModelSettings
from fbetacut.stores.owner import DIED, has_died
from fbetacut.stores.runs import Run
from fbetacut.stores.webhook import notify


def close_dead_runs(settings: ModelSettings) -> None:
    for run in Run.search(settings.model, "attributes.status = 'RUNNING'"):
        if has_died((tags := run.read()[1]).get("process", "")):
            run.abandon(DIED)
            text = f"fbetacut, model {settings.model}: {tags['flow']} crashed. {DIED}\n{run.url}"
            if fault := notify(settings.webhook_env, text):
                run.tag({"notification": fault})
