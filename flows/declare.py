"""Declare a flow whose parameters are the fields of one settings model."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar, get_type_hints

from prefect import Flow, flow
from prefect.utilities.callables import ParameterSchema

from fbetacut.schemas.job import parse_settings
from fbetacut.schemas.section import Section
from fbetacut.tasks.notifying import report_bad_ending

S = TypeVar("S", bound=Section)
R = TypeVar("R")


def settings_flow(body: Callable[[S], R]) -> Flow[..., R]:
    """Each setting is a parameter of its own, so that a run can change one and keep the rest.

    With a single nested parameter, `-p beta=2` would have to repeat the whole job.
    """
    kind: type[S] = get_type_hints(body)["settings"]

    def run(**parameters: Any) -> R:
        given = {name: value for name, value in parameters.items() if value is not None}
        return body(parse_settings(kind, given))

    # Prefect finds a deployed flow again by its module and name.
    run.__module__, run.__name__, run.__qualname__ = body.__module__, body.__name__, body.__name__
    run.__doc__ = body.__doc__
    run.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None)
            for name in kind.model_fields
        ]
    )
    declared = flow(
        validate_parameters=False,
        persist_result=False,
        on_failure=[report_bad_ending],
        on_crashed=[report_bad_ending],
        on_cancellation=[report_bad_ending],
    )(run)
    declared.parameters = _form(kind)
    return declared


def _form(kind: type[Section]) -> ParameterSchema:
    schema = kind.model_json_schema(ref_template="#/definitions/{model}")
    # A flow's own fields come first, and those that every flow inherits last.
    owners = [vars(cls).get("__annotations__", {}) for cls in kind.__mro__]
    names = dict.fromkeys(name for owner in owners for name in owner if name in kind.model_fields)
    return ParameterSchema(
        properties={
            name: schema["properties"][name] | {"position": i} for i, name in enumerate(names)
        },
        required=schema.get("required", []),
        definitions=schema.get("$defs", {}),
    )
