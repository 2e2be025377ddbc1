"""What the caller's process and the command's send to each other, as pickles through pipes."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from uuid import UUID

if TYPE_CHECKING:  # a mistyped keyword is refused without waiting for NumPy
    from fbetacut.core.base.arrays import Indices

LOAD_MODEL = "load_model"


@dataclass(frozen=True)
class Request:
    """`frames` are Arrow files by their setting. `parent` is the flow run that the caller is in."""

    function: str
    settings: dict[str, Any]
    frames: dict[str, bytes] = field(default_factory=dict)
    config: str | None = None
    parent: UUID | None = None


@dataclass(frozen=True)
class Progress:
    level: int
    message: str


@dataclass(frozen=True)
class Rows:
    """A Parquet file, and for each row its position in the input, where that is known."""

    parquet: bytes
    positions: "Indices | None"


@dataclass(frozen=True)
class FlowReply:
    """`keys` is the command's JSON. `rows` are by the attribute that they become."""

    keys: dict[str, Any]
    text: str
    html: str
    rows: dict[str, Rows | None]


@dataclass(frozen=True)
class ModelReply:
    name: str
    version: int
    files: dict[str, bytes]
