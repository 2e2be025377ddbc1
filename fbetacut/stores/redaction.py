"""Keep passwords out of everything that is printed or stored."""

import re
from collections.abc import Iterable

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
