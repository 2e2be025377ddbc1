"""Keep `<bool>` out of the help. Beside a switch it reads as a value to give."""

from typing import Any

from typer.core import TyperGroup, TyperOption

from fbetacut.cli.repeats import StrictCommand


class PlainCommand(StrictCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _without_values(super().get_params(ctx))


class PlainGroup(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _without_values(super().get_params(ctx))


def _without_values(parameters: list[Any]) -> list[Any]:
    """Here, and not where the options are declared, since `--help` is Typer's own."""
    for parameter in parameters:
        if isinstance(parameter, TyperOption) and parameter.is_flag:
            parameter.metavar = ""
    return parameters
