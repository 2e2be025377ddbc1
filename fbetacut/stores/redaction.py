"""Keep passwords out of everything that is printed or stored."""

import re

_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@")
_QUERY_SECRET = re.compile(r"(?i)([?&;][\w-]*(?:password|pwd|secret|token|key)=)[^&;\s]+")


def redact(text: str) -> str:
    return _QUERY_SECRET.sub(r"\1***", _CREDENTIALS.sub("***@", text))
