"""Refuse an option that takes one value and is given two. The parser would keep the last."""

from collections.abc import Iterable, Iterator
from typing import Any

from typer.core import TyperCommand, TyperOption

from fbetacut.errors import InputError
from fbetacut.io.secrets import redact


class StrictCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        options = [each for each in self.params if isinstance(each, TyperOption)]
        first: dict[str, str] = {}
        for option, value in _given(options, args):
            name = option.opts[0]
            if not option.multiple and first.setdefault(name, value) != value:
                raise InputError(
                    f"{name} is given twice, as {redact(first[name])!r} and as {redact(value)!r}, "
                    f"but `{ctx.command_path}` takes one value for it. Leave one out."
                )
        return super().parse_args(ctx, args)


def _given(options: Iterable[TyperOption], args: list[str]) -> Iterator[tuple[TyperOption, str]]:
    """In order. A switch has no value but which of its two sides was named."""
    by_name = {name: each for each in options for name in (*each.opts, *each.secondary_opts)}
    words = iter(args)
    for word in words:
        if word == "--":
            return
        name, equals, value = word.partition("=")
        if (option := by_name.get(name)) is None:
            continue
        if option.is_flag or option.count:
            yield option, name if name in option.secondary_opts else option.opts[0]
        elif equals:
            yield option, value
        elif (following := next(words, None)) is not None:
            yield option, following
