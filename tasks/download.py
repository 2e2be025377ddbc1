"""A copy of a small output in MLflow, for whoever has a browser and no access to its folder."""

import datetime as dt
import logging
import posixpath

from prefect.artifacts import create_link_artifact
from prefect.runtime import deployment

from fbetacut.io.faults import in_words
from fbetacut.io.home import Home
from fbetacut.io.storage.store import store_at
from fbetacut.registry.addresses import is_embedded
from fbetacut.registry.copies import empty_copies, keep_copy
from fbetacut.registry.runs import Run
from fbetacut.reports.markdown import escape
from fbetacut.runtime.step import run_time, say, step
from fbetacut.schemas.settings.flows import ScoreSettings
from fbetacut.schemas.settings.labels import SelectSettings
from fbetacut.schemas.settings.locations import SQL

MOST_BYTES = 5_000_000


@step
def offer_download(run: Run, out: str, settings: ScoreSettings | SelectSettings) -> None:
    """The output is written by now, so a fault here does not fail the run."""
    date = run_time(settings).date()
    try:
        if (days := settings.record.keep_days) is not None:
            today = dt.datetime.now(run_time(settings).tzinfo).date()
            empty_copies(settings.model, min(date, today) - dt.timedelta(days))
        if deployment.id and not out.startswith(SQL) and _may_copy(run, settings):
            _copy(run, out, date, settings)
    except Exception as error:
        message = f"The copies for download were not brought up to date. {in_words(error)}"
        say(message, logging.WARNING)


def _may_copy(run: Run, settings: ScoreSettings | SelectSettings) -> bool:
    """Unless the job says so, no row leaves the home for a store that others may read."""
    if not (settings.record.enabled and settings.record.inputs):
        return False
    home, uri = Home.find(), run.client.tracking_uri
    is_private = is_embedded(uri, home) or uri == home.running_server("mlflow")
    return is_private if settings.record.download is None else settings.record.download


def _copy(run: Run, out: str, date: dt.date, settings: ScoreSettings | SelectSettings) -> None:
    store = store_at(out, settings.storage)
    entry = store.entry(store.path)
    if entry is None or not entry.is_file or entry.size > MOST_BYTES:
        say(f"There is no link to {out}, since it is no single file of 5 MB or less.")
        return
    name = posixpath.basename(store.path)
    url = keep_copy(run, name, store.read(store.path), date)
    create_link_artifact(url, f"Download {escape(name)}", key="download")
    say(f"Download {name}: {url}")
