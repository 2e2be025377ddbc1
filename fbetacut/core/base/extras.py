"""Import what only some users need."""

from importlib import import_module
from typing import Any

from fbetacut.errors import InputError


def require(module: str, extra: str, purpose: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise missing_extra(extra, purpose) from None


def missing_extra(extra: str, purpose: str) -> InputError:
    return InputError(
        f'{purpose} needs the {extra} extra. In the fbetacut clone, run: pip install ".[{extra}]"'
    )
