"""The stored model: contract, trees, calibrator, θ̂ and β in one JSON document, without pickle."""

import hashlib
import json
from dataclasses import asdict, dataclass
from typing import Any, Self

from fbetacut import __version__
from fbetacut.core.features.contract import FeatureContract
from fbetacut.core.features.labels import Classes
from fbetacut.core.frames import Reference
from fbetacut.core.learners.blend import Blend
from fbetacut.core.learners.local.learner import LocalScorer
from fbetacut.core.learners.protocols import Scorer
from fbetacut.core.probability.calibration import Sigmoid
from fbetacut.core.probability.eta import Eta
from fbetacut.core.probability.reasons import Background
from fbetacut.core.threshold.rule import DecisionRule
from fbetacut.errors import InputError

MODEL_FORMAT = 3
_SCORERS: dict[str, Any] = {"blend": Blend, "local_polynomial": LocalScorer}


@dataclass(frozen=True)
class SavedModel:
    """`roles` names the columns that were target, id, time, group and weight in training.

    `limits` holds those of the team's settings that the threshold was solved within. Formats 1 and
    2 have no `reference`.
    """

    rule: DecisionRule
    classes: Classes
    roles: dict[str, str]
    background: Background
    limits: dict[str, float]
    reference: Reference | None = None

    def to_json(self) -> str:
        document = {
            "format": MODEL_FORMAT,
            "written_by": __version__,
            "threshold": self.rule.threshold,
            "beta": self.rule.beta,
            "classes": asdict(self.classes),
            "roles": self.roles,
            "limits": self.limits,
            "background": self.background.rows,
            "reference": self.reference and asdict(self.reference),
            **eta_to_dict(self.rule.eta),
        }
        return json.dumps(document | {"checksum": _checksum(document)}, indent=1)

    @classmethod
    def from_json(cls, text: bytes, source: str) -> Self:
        try:
            document = json.loads(text)
            if document["format"] > MODEL_FORMAT:
                raise InputError(
                    f"{source} was written by fbetacut {document['written_by']} in format "
                    f"{document['format']}, and this one reads {MODEL_FORMAT}. Upgrade fbetacut."
                )
            # A changed digit would score wrongly in silence, and LightGBM may abort on one.
            if document.pop("checksum", None) not in (None, _checksum(document)):
                raise _damaged(source, "its checksum does not match")
            rule = DecisionRule(eta_from_dict(document), document["threshold"], document["beta"])
            classes, background = Classes(**document["classes"]), Background(document["background"])
            reference = Reference.from_dict(kept) if (kept := document.get("reference")) else None
            return cls(rule, classes, document["roles"], background, document["limits"], reference)
        except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError) as error:
            raise _damaged(source, f"{type(error).__name__}: {error}") from None


def eta_to_dict(eta: Eta) -> dict[str, Any]:
    return {
        "contract": eta.contract.to_dict(),
        "calibrator": eta.calibrator.to_dict(),
        "scorer": scorer_to_dict(eta.scorer),
    }


def eta_from_dict(stored: dict[str, Any]) -> Eta:
    return Eta(
        FeatureContract.from_dict(stored["contract"]),
        scorer_from_dict(stored["scorer"]),
        Sigmoid.from_dict(stored["calibrator"]),
    )


def scorer_to_dict(scorer: Scorer) -> dict[str, Any]:
    kind = next(name for name, cls in _SCORERS.items() if isinstance(scorer, cls))
    return {"kind": kind, **_SCORERS[kind].to_dict(scorer)}


def scorer_from_dict(stored: dict[str, Any]) -> Scorer:
    fields = dict(stored)
    return _SCORERS[fields.pop("kind")].from_dict(fields)


def _checksum(document: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(document).encode()).hexdigest()


def _damaged(source: str, cause: str) -> InputError:
    return InputError(
        f"{source} is damaged ({cause}). Restore it from a backup, roll back, or train with "
        "--force and promote the new version."
    )
