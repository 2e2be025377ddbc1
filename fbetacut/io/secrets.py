"""Fetch passwords at the moment of use, and keep them out of all that is printed or stored."""

import json
import os
import re
import sys
from collections.abc import Iterable
from typing import Any

from fbetacut.errors import InputError
from fbetacut.schemas.settings.sources import Database, Storage

# Up to the last @ of the address, since a password may hold one, or a slash. On the web, digits
# before a slash are a port.
_CREDENTIALS = re.compile(
    r"(?<=://)(?:[^/\s:]+:(?!\d+/)\S*|(?<!http://)(?<!https://)[^/\s:]+:\S*|[^/\s]*)@"
)
_QUERY_SECRET = re.compile(
    r"(?i)((?:[?&;]|%3B)[\w-]*(?:password|pwd|secret|token|key|sig|signature|credential)(?:=|%3D))"
    r"[^&;\s]+"
)


def redact(text: str, secrets: Iterable[object] = ()) -> str:
    """`secrets` are values known to be secret, which a library's message might repeat."""
    for secret in secrets:
        if isinstance(secret, dict):
            text = redact(text, secret.values())
        elif isinstance(secret, str) and secret:
            text = text.replace(secret, "***")
    return _QUERY_SECRET.sub(r"\1***", _CREDENTIALS.sub("***@", text))


def database_password(database: Database) -> str | None:
    """The environment goes first. With neither, the driver's own ways remain, such as .pgpass."""
    if password := os.environ.get(database.password_env):
        return password
    if database.password_secret is None:
        return None
    return str(_load(database.password_secret, f"Put the password into {database.password_env}"))


def storage_secrets(storage: Storage) -> dict[str, Any]:
    if storage.secret is None or "prefect" not in sys.modules:
        return {}  # outside a flow, the client looks in the environment
    options = _load(storage.secret, "")
    try:
        return dict(json.loads(options) if isinstance(options, str) else options)
    except (ValueError, TypeError):
        raise InputError(
            f"The Prefect secret {storage.secret!r} must hold a JSON object of fsspec options, "
            'such as {"key": "...", "secret": "..."}.'
        ) from None


def _load(name: str, otherwise: str) -> Any:
    if "prefect" not in sys.modules:
        raise InputError(
            f"This command runs without Prefect, which holds the secret {name!r}. {otherwise}."
        )
    from prefect.blocks.system import Secret

    try:
        return Secret.load(name).get()  # type: ignore[union-attr]
    except ValueError:
        raise InputError(
            f"Prefect has no secret {name!r}. Create a Secret block of that name in its UI."
        ) from None
