"""Hand η̂ to the workers by name, so that each reads it once however many partitions it scores."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self
from weakref import WeakValueDictionary

from fbetacut.core.probability.eta import Eta
from fbetacut.core.stored_form import eta_from_dict, eta_to_dict
from fbetacut.partitions.workspace import Workspace, short_hash
from fbetacut.registry.model_files import from_archive, to_archive

_at_hand: WeakValueDictionary[str, Eta] = WeakValueDictionary()


@dataclass(frozen=True)
class SharedModel:
    """The file is named after its contents."""

    workspace: Workspace
    file: str

    @classmethod
    def of(cls, eta: Eta, workspace: Workspace) -> Self:
        packed = to_archive(eta_to_dict(eta))
        workspace.write(file := f"model-{short_hash(packed.hex())}.zip", packed)
        _at_hand[file] = eta
        return cls(workspace, file)

    def __hash__(self) -> int:
        return hash(self.file)

    def load(self) -> Eta:
        return _at_hand.get(self.file) or _read(self)


@lru_cache(maxsize=4)
def _read(shared: SharedModel) -> Eta:
    return eta_from_dict(from_archive(shared.workspace.read(shared.file)))
