"""Hand η̂ to the workers by name, so that each reads it once however many partitions it scores."""

import json
from dataclasses import dataclass
from functools import lru_cache
from typing import Self
from weakref import WeakValueDictionary

from fbetacut.core.probability.eta import Eta
from fbetacut.partitions.workspace import Workspace, short_hash
from fbetacut.registry.saved_model import eta_from_dict, eta_to_dict

_at_hand: WeakValueDictionary[str, Eta] = WeakValueDictionary()


@dataclass(frozen=True)
class SharedModel:
    """The file is named after its contents."""

    workspace: Workspace
    file: str

    @classmethod
    def of(cls, eta: Eta, workspace: Workspace) -> Self:
        text = json.dumps(eta_to_dict(eta))
        workspace.write(file := f"model-{short_hash(text)}.json", text.encode())
        _at_hand[file] = eta
        return cls(workspace, file)

    def __hash__(self) -> int:
        return hash(self.file)

    def load(self) -> Eta:
        return _at_hand.get(self.file) or _read(self)


@lru_cache(maxsize=4)
def _read(shared: SharedModel) -> Eta:
    return eta_from_dict(json.loads(shared.workspace.read(shared.file)))
