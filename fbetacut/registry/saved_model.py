"""The stored model: a folder with a manifest and its members' files, without pickle.

Formats 1 and 2 are a manifest alone, which holds the trees too.
"""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Self

from fbetacut import __version__
from fbetacut.core.base.stored_format import MODEL_FORMAT
from fbetacut.core.features.labels import Classes
from fbetacut.core.frames import Reference
from fbetacut.core.probability.reasons import Background
from fbetacut.core.stored_form import eta_from_dict, eta_to_dict
from fbetacut.core.threshold.gain import GainFloor
from fbetacut.core.threshold.rule import DecisionRule
from fbetacut.core.threshold.segmenting import Segmenting
from fbetacut.errors import InputError
from fbetacut.registry import model_files


@dataclass(frozen=True)
class SavedModel:
    """`roles` names the columns that were target, segment, id, time, group and weight.

    `limits` holds those of the team's settings that the threshold was solved within. Formats 1 and
    2 have no `reference`.
    """

    rule: DecisionRule
    classes: Classes
    roles: dict[str, str]
    background: Background
    limits: dict[str, float]
    reference: Reference | None = None

    def to_files(self) -> dict[str, bytes]:
        document = {
            "format": MODEL_FORMAT,
            "written_by": __version__,
            "threshold": self.rule.threshold,
            "gain_floor": self.rule.gain_floor and asdict(self.rule.gain_floor),
            "segmenting": self.rule.segmenting and asdict(self.rule.segmenting),
            "beta": self.rule.beta,
            "classes": asdict(self.classes),
            "roles": self.roles,
            "limits": self.limits,
            "background": self.background.rows,
            "reference": self.reference and asdict(self.reference),
            **eta_to_dict(self.rule.eta),
        }
        return model_files.to_files(document)

    @classmethod
    def from_files(cls, read: Callable[[str], bytes], source: str) -> Self:
        """`read` gives a file by its path in the folder, or raises FileNotFoundError."""
        try:
            manifest = json.loads(read(model_files.MANIFEST))
            if manifest["format"] > MODEL_FORMAT:
                raise InputError(
                    f"{source} was written by fbetacut {manifest['written_by']} in format "
                    f"{manifest['format']}, and this one reads {MODEL_FORMAT}. Upgrade fbetacut."
                )
            document = model_files.from_files(manifest, read)
            eta = eta_from_dict(document, document["format"])
            floor = GainFloor(**kept) if (kept := document.get("gain_floor")) else None
            weight = document["roles"].get("weight")
            segments = Segmenting.from_dict(kept) if (kept := document.get("segmenting")) else None
            threshold, beta = document["threshold"], document["beta"]
            rule = DecisionRule(eta, threshold, beta, floor, weight, segments)
            classes, background = Classes(**document["classes"]), Background(document["background"])
            reference = Reference.from_dict(kept) if (kept := document.get("reference")) else None
            return cls(rule, classes, document["roles"], background, document["limits"], reference)
        except model_files.DamagedError as error:
            raise _damaged(source, str(error)) from None
        except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError) as error:
            raise _damaged(source, f"{type(error).__name__}: {error}") from None


def _damaged(source: str, cause: str) -> InputError:
    return InputError(
        f"{source} is damaged ({cause}). Restore it from a backup, roll back, or train with "
        "--force and promote the new version."
    )
