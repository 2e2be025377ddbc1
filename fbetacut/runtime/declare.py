"""Declare a flow whose parameters are the fields of one settings model."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar, get_type_hints

import httpx
from prefect import Flow, flow
from prefect.artifacts import create_link_artifact
from prefect.client.schemas.objects import FlowRun
from prefect.context import FlowRunContext
from pydantic import BaseModel

from fbetacut.core.base.section import Section, parse_settings
from fbetacut.core.text.vector_cache import Advance, caching_in
from fbetacut.errors import FbetacutError, InputError
from fbetacut.io.faults import in_words
from fbetacut.io.home import Home
from fbetacut.io.vector_store import VectorStore
from fbetacut.reports.progress import Progress
from fbetacut.runtime.confinement import confine_run
from fbetacut.runtime.durability import check_worker
from fbetacut.runtime.model_page import note_failure, note_result
from fbetacut.runtime.notifications import (
    give_up_without_prefect,
    note_refused_settings,
    report_bad_ending,
)
from fbetacut.runtime.prefect_client import has_limited_waits, limited_waits
from fbetacut.runtime.run_form import signature
from fbetacut.runtime.run_page import completed, failed, keep_log_plain
from fbetacut.runtime.step import say
from fbetacut.runtime.tracking import claim_run
from fbetacut.schemas.settings.flow_table import FLOWS
from fbetacut.schemas.settings.flows import ModelSettings

S = TypeVar("S", bound=ModelSettings)
R = TypeVar("R", bound=BaseModel)

_VALIDATED: ContextVar[Section | None] = ContextVar("validated", default=None)


def settings_flow(body: Callable[[S], R]) -> Flow[..., R]:
    """Each setting is a parameter of its own, so that a run can change one and keep the rest.

    With a single nested parameter, `-p beta=2` would have to repeat the whole job.
    """
    kind: type[S] = get_type_hints(body)["settings"]
    dropped = FLOWS[body.__name__].dropped

    def run(**parameters: Any) -> Any:
        """Prefect hands the state's result to the caller, or raises it."""
        given = {k: v for k, v in parameters.items() if v is not None and k not in dropped}
        vectors = VectorStore(Home.find().vectors, _encoding_progress)
        try:
            with _clear_failures(body.__name__) as flow_run, caching_in(vectors):
                settings = _begin(body.__name__, flow_run, kind, given)
                return completed(_renewing_page(body, settings))
        except FbetacutError as error:
            return failed(error)

    # Prefect finds a deployed flow again by its module and name, and builds the run form from
    # its signature.
    run.__module__, run.__name__, run.__qualname__ = body.__module__, body.__name__, body.__name__
    run.__doc__ = body.__doc__
    run.__signature__ = signature(body.__name__)  # type: ignore[attr-defined]
    return flow(
        validate_parameters=False,
        persist_result=False,
        on_failure=[report_bad_ending],
        on_crashed=[report_bad_ending],
        on_cancellation=[report_bad_ending],
    )(run)


@contextmanager
def already_validated(settings: Section) -> Iterator[None]:
    """A flow that is called within runs on these. Its parameters are then for Prefect's record."""
    token = _VALIDATED.set(settings)
    try:
        yield
    finally:
        _VALIDATED.reset(token)


@contextmanager
def _clear_failures(name: str) -> Iterator[FlowRun]:
    """A failure is put into words, and reaches a person even if Prefect is what has failed."""
    context = FlowRunContext.get()
    assert context is not None
    assert context.flow_run is not None
    run = context.flow_run
    keep_log_plain()
    with limited_waits() if run.deployment_id else nullcontext():
        try:
            yield run
        except Exception as error:
            clearer = in_words(error)
            if has_limited_waits.get():
                give_up_without_prefect(name, run, clearer)
            if clearer is error:
                raise
            raise clearer from None


def _renewing_page(body: Callable[[S], R], settings: S) -> R:
    name, warn = body.__name__, partial(say, level=logging.WARNING)
    try:
        result = body(settings)
    except Exception as error:
        page = note_failure(settings.model, name, error, warn)
        if isinstance(error, InputError):  # else Prefect may be what has failed
            _link_to(page)
        raise
    _link_to(note_result(settings.model, name, result, warn))
    return result


def _link_to(page: str | None) -> None:
    if page:
        with suppress(httpx.HTTPStatusError):
            create_link_artifact(page, "Open the model's page", key="model-page")


def _encoding_progress() -> Advance:
    return Progress("Encoding texts", say).advance


def _begin(name: str, run: FlowRun, kind: type[S], given: dict[str, Any]) -> S:
    claim_run(run)
    validated = _VALIDATED.get()
    try:
        settings = validated if isinstance(validated, kind) else parse_settings(kind, given)
        settings = confine_run(name, run, settings)
    except InputError as error:
        note_refused_settings(name, run, error)
        raise
    if run.deployment_id:
        check_worker(settings)
    return settings
