"""A flow's run form in Prefect, and messages in its words."""

import inspect
import re
from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any

from prefect.context import FlowRunContext
from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from fbetacut.core.base.remedies import Command, reword
from fbetacut.core.base.section import Section
from fbetacut.schemas.settings.flow_table import FLOWS, deployed_flows
from fbetacut.schemas.settings.form import field_groups
from fbetacut.schemas.settings.markers import Argument, Fixed, marked, path_settings

_parameter = partial(inspect.Parameter, kind=inspect.Parameter.KEYWORD_ONLY)


def signature(flow: str) -> inspect.Signature:
    """Prefect builds the form from it, and refuses a parameter that is not in it.

    So the dropped ones stay, but off the form.
    """
    fields = [_field(flow, name, group) for name, group in field_groups(flow).items()]
    hidden = Annotated[Any, SkipJsonSchema()]
    dropped = [_parameter(name, default=None, annotation=hidden) for name in FLOWS[flow].dropped]
    return inspect.Signature(fields + dropped)


def without_default_sections(flow: str, form: Mapping[str, Any]) -> dict[str, Any]:
    """The form shows a section that has no value as one line, until a person opens it."""
    defaults = {
        name: field.default.model_dump(mode="json", exclude_none=True)
        for name, field in FLOWS[flow].settings.model_fields.items()
        if isinstance(field.default, Section)
    }
    return {name: value for name, value in form.items() if defaults.get(name) != value}


def for_reader(text: str) -> str:
    """In a deployment's run, remedies name the form's fields and other deployments."""
    context = FlowRunContext.get()
    run = context and context.flow_run
    if not (context and context.flow and run and run.deployment_id):
        return text
    return in_form_words(text, context.flow.name, str(run.parameters.get("model")))


def in_form_words(text: str, flow: str, model: str) -> str:
    # The summaries name the deployment after each command, for readers in both places.
    text = re.sub(r"(`fbetacut [^`]*`) \(in Prefect: [^ ()]+\)", r"Start \1.", text)
    text = text.replace("give it on the command line or in", "fill in that field, or give it in")
    return reword(text, partial(_field_words, flow), partial(_deployment_words, model), "set")


def _field(flow: str, name: str, group: str | None) -> inspect.Parameter:
    field = FLOWS[flow].settings.model_fields[name]
    kind: Any = field.annotation
    default = inspect.Parameter.empty if field.is_required() else field.default
    # An emptied box stays empty on our own server only. The tab "None" works on any.
    description = (field.description or "").replace("Empty:", "None:")
    if isinstance(default, Section):
        purpose = " ".join((kind.__doc__ or "").partition("\n\n")[0].split())
        kind, default, description = kind | None, None, f"{purpose} None: the defaults."
    label: dict[str, Any] = {"title": f"{group} / {name}" if group else name}
    parts = (kind, *field.metadata, Field(description=description, json_schema_extra=label))
    described: Any = Annotated[parts]
    return _parameter(name, default=default, annotation=described)


def _field_words(flow: str, name: str) -> str | None:
    kind, top = FLOWS[flow].settings, name.partition(".")[0]
    if top in marked(kind, Fixed):
        return f"the job file's {name}"
    if top in kind.model_fields:
        return f"the field {name}"
    owners = (other for other in deployed_flows() if top in FLOWS[other].settings.model_fields)
    return next((f"the field {name} of {other}" for other in owners), None)


def _deployment_words(model: str, command: Command) -> str | None:
    given = dict(command.settings)
    model = given.pop("model", model)
    if command.name == "status":
        return f"the model {model} in MLflow"
    if command.name not in deployed_flows():
        return None
    kind = FLOWS[command.name].settings
    if command.argument and not command.argument.isupper():  # which would be a placeholder
        given = dict.fromkeys(marked(kind, Argument), command.argument) | given
    # The form has the job's own paths.
    named = [name for name in given if name in kind.model_fields.keys() - path_settings(kind)]
    values = " and ".join(f"{name} = {given[name]}" for name in named)
    return f"the deployment {command.name}/{model}" + (f" with {values}" if values else "")
