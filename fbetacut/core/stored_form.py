"""η̂ as plain values that name no class, and the upgrade of those that earlier formats stored."""

import json
from dataclasses import asdict
from typing import Any

from fbetacut.core.base.stored_format import MODEL_FORMAT
from fbetacut.core.features.contract import FeatureContract
from fbetacut.core.learners.blend import Blend
from fbetacut.core.learners.local.learner import LocalScorer
from fbetacut.core.learners.own_scores import OwnScorer
from fbetacut.core.learners.protocols import Scorer
from fbetacut.core.learners.stacking import STRAIGHT
from fbetacut.core.probability.calibration import Sigmoid
from fbetacut.core.probability.eta import Eta
from fbetacut.core.threshold.rule import DecisionRule

_SCORERS: dict[str, Any] = {
    "blend": Blend,
    "local_polynomial": LocalScorer,
    "own_scores": OwnScorer,
}


def rule_to_dict(rule: DecisionRule) -> dict[str, Any]:
    return {"eta": eta_to_dict(rule.eta), "threshold": rule.threshold, "beta": rule.beta}


def rule_from_dict(stored: dict[str, Any], model_format: int) -> DecisionRule:
    eta = eta_from_dict(stored["eta"], model_format)
    return DecisionRule(eta, stored["threshold"], stored["beta"])


def eta_to_dict(eta: Eta) -> dict[str, Any]:
    return {
        "contract": eta.contract.to_dict(),
        "calibrator": eta.calibrator.to_dict(),
        "scorer": scorer_to_dict(eta.scorer),
    }


def eta_from_dict(stored: dict[str, Any], model_format: int = MODEL_FORMAT) -> Eta:
    scorer = stored["scorer"]
    if model_format < 3 and scorer["kind"] == "blend":
        scorer = _with_members(scorer)
    return Eta(
        FeatureContract.from_dict(stored["contract"]),
        scorer_from_dict(scorer),
        Sigmoid.from_dict(stored["calibrator"]),
    )


def scorer_to_dict(scorer: Scorer) -> dict[str, Any]:
    kind = next((name for name, cls in _SCORERS.items() if isinstance(scorer, cls)), "custom")
    return {"kind": kind, **_scorer_class(kind).to_dict(scorer)}


def scorer_from_dict(stored: dict[str, Any]) -> Scorer:
    fields = dict(stored)
    return _scorer_class(fields.pop("kind")).from_dict(fields)


def _scorer_class(kind: str) -> Any:
    """A custom scorer holds the user's own estimator, and so only a pickle can hold it."""
    if kind != "custom":
        return _SCORERS[kind]
    from fbetacut.core.learners.custom import CustomScorer

    return CustomScorer


def _with_members(blend: dict[str, Any]) -> dict[str, Any]:
    """Formats 1 and 2 had trees and one linear model, and no rates. Format 1 had no bend."""
    states = [
        ("trees", {"booster.txt": each["booster"].encode(), "softness": each["softness"]})
        for each in blend["trees"]
    ]
    states.append(("linear", {"coefficients.json": json.dumps(blend["linear"]).encode()}))
    members = [
        {"type": name, "share": share, "state": state}
        for (name, state), share in zip(states, blend["shares"], strict=True)
    ]
    return {"bend": asdict(STRAIGHT), **blend, "members": members, "rates": []}
