"""Keep a model's page current. Prefect is not imported, since not every command has it."""

from collections.abc import Callable, Mapping
from contextlib import suppress

from pydantic import BaseModel

from fbetacut.io.faults import in_words
from fbetacut.io.secrets import redact
from fbetacut.registry import promotion
from fbetacut.registry.faults import DeniedError, MlflowOutageError
from fbetacut.registry.page_store import PageStore
from fbetacut.registry.versions import LatestOnly, Registry
from fbetacut.reports.model_page import model_page
from fbetacut.reports.page_needs import Facts
from fbetacut.reports.page_notes import Note, failure_notes, notes_of, outdated
from fbetacut.reports.summaries import summary_of

Warn = Callable[[str], None]

_MOST_ATTEMPTS = 5


def note_result(model: str, flow: str, result: BaseModel, warn: Warn) -> str | None:
    """Returns the page's address, if it was renewed."""
    return _renew(model, lambda: notes_of(flow, result, summary_of(result).reworded(redact)), warn)


def note_failure(model: str, flow: str, error: Exception | str, warn: Warn) -> str | None:
    if isinstance(error, MlflowOutageError):  # which would be waited for again
        return None
    cause = error if isinstance(error, str) else str(in_words(error)) or type(error).__name__
    return _renew(model, lambda: failure_notes(flow, redact(cause)), warn)


def find_page(registry: Registry) -> str | None:
    """Where the page lies."""
    with suppress(DeniedError):
        return store.place if (store := PageStore.find(registry)) else None
    return None


def _renew(model: str, notes: Callable[[], Mapping[str, Note]], warn: Warn) -> str | None:
    """Never raises: the run's own work is over, and the next run renews the page."""
    try:
        if (registered := (registry := LatestOnly(model)).read()) is None:
            return None  # nothing was ever trained, and the name may be mistyped
        PageStore.open(registry).add({key: note.model_dump_json() for key, note in notes().items()})
        store = _write(registry)
        with suppress(DeniedError):  # scoring needs no right to edit the model
            store.link_from(registered.description or "")
        return store.url
    except Exception as error:
        warn(redact(f"The model's page was not renewed. {in_words(error)}"))
        return None


def _write(registry: Registry) -> PageStore:
    """Each writer looks again afterwards, so the last one leaves a page that lacks nothing."""
    written = None
    for _ in range(_MOST_ATTEMPTS):
        notes = (store := PageStore.open(registry)).notes()
        store.forget(gone := {*outdated(notes)})
        kept = {key: note for key, note in notes.items() if key not in gone}
        if (facts := Facts(promotion.status(registry), kept), store.url) == written:
            break
        store.write(model_page(facts))
        written = facts, store.url
    return store
