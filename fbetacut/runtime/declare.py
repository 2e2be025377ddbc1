"""Declare a flow whose parameters are the fields of one settings model."""

import inspect
import logging
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, TypeVar, get_type_hints

from prefect import Flow, flow
from prefect.context import FlowRunContext
from pydantic import Field

from fbetacut.core.base.section import Section, parse_settings
from fbetacut.errors import FbetacutError
from fbetacut.io.faults import in_words
from fbetacut.io.prefect_watch import watch_prefect
from fbetacut.runtime.confinement import hold_to_job
from fbetacut.runtime.durability import check_worker
from fbetacut.runtime.notifications import give_up, report_bad_ending
from fbetacut.runtime.tracking import take_charge
from fbetacut.schemas.settings.flows import ModelSettings

S = TypeVar("S", bound=Section)
R = TypeVar("R")


def settings_flow(body: Callable[[S], R]) -> Flow[..., R]:
    """Each setting is a parameter of its own, so that a run can change one and keep the rest.

    With a single nested parameter, `-p beta=2` would have to repeat the whole job.
    """
    kind: type[S] = get_type_hints(body)["settings"]

    def run(**parameters: Any) -> R:
        given = {name: value for name, value in parameters.items() if value is not None}
        try:
            return body(_begin(body.__name__, kind, given))
        except Exception as error:
            if (clearer := in_words(error)) is error:
                raise
            raise clearer from None

    # Prefect finds a deployed flow again by its module and name, and builds the run form from
    # its signature.
    run.__module__, run.__name__, run.__qualname__ = body.__module__, body.__name__, body.__name__
    run.__doc__ = body.__doc__
    run.__signature__ = _signature(kind)  # type: ignore[attr-defined]
    return flow(
        validate_parameters=False,
        persist_result=False,
        on_failure=[report_bad_ending],
        on_crashed=[report_bad_ending],
        on_cancellation=[report_bad_ending],
    )(run)


def _begin(name: str, kind: type[S], given: dict[str, Any]) -> S:
    context = FlowRunContext.get()
    assert context is not None
    assert context.flow_run is not None
    take_charge(run := context.flow_run)
    settings = hold_to_job(name, run, parse_settings(kind, given))
    if run.deployment_id and isinstance(settings, ModelSettings):
        # For as long as its process lives, since Prefect stores the run's end after our return.
        watch_prefect(partial(give_up, name, settings))
        check_worker(settings)
    return settings


def _signature(kind: type[Section]) -> inspect.Signature:
    parameters = []
    for name, field in kind.fields_in_order().items():
        parts = (field.annotation, *field.metadata, Field(description=field.description))
        described: Any = Annotated[parts]
        default = inspect.Parameter.empty if field.is_required() else field.default
        parameters.append(
            inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=described
            )
        )
    return inspect.Signature(parameters)


def _without_traceback(record: logging.LogRecord) -> bool:
    """Our errors say all there is to say, in Prefect's log as on the command line."""
    if isinstance(record.exc_info, tuple) and isinstance(record.exc_info[1], FbetacutError):
        record.exc_info = record.exc_text = None
    return True


for _name in ("prefect.flow_runs", "prefect.task_runs", "prefect.engine"):
    logging.getLogger(_name).addFilter(_without_traceback)
