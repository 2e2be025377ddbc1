"""What the functions return."""

from typing import TYPE_CHECKING, Any

from fbetacut.api.frames import unpack
from fbetacut.api.messages import FlowReply


class Result:
    """The keys of the command's JSON, as attributes."""

    def __init__(self, reply: FlowReply, given: Any) -> None:
        frames = {name: rows and unpack(rows, given) for name, rows in reply.rows.items()}
        vars(self).update(reply.keys, **frames)
        self._text, self._html = reply.text, reply.html

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        return self._html

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...
