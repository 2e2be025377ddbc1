"""The default model: members that err differently, blended by their out-of-fold log-odds."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from fbetacut.core.base.arrays import Flags, Floats
from fbetacut.core.base.threads import map_slices
from fbetacut.core.features.encoded import Features
from fbetacut.core.folds import Fold
from fbetacut.core.learners.forest.engine import expect_work
from fbetacut.core.learners.level_rates import LevelRates, with_rates
from fbetacut.core.learners.linear import Linear
from fbetacut.core.learners.member import (
    NORMAL_SCORES,
    WITH_COMPONENTS,
    WITH_RATES,
    Blocks,
    Member,
    Training,
)
from fbetacut.core.learners.scaling import Scaling
from fbetacut.core.learners.sentences import Sentences
from fbetacut.core.learners.stacking import STRAIGHT, Bend, fit_bend, stack
from fbetacut.core.learners.trees import Trees
from fbetacut.core.learners.words import Words
from fbetacut.core.sample import Sample
from fbetacut.core.text.encoder import Encoder
from fbetacut.errors import InputError

# By the name that a stored model gives them. A new type of member needs no more than a line here.
MEMBERS: dict[str, type[Member]] = {
    "trees": Trees,
    "linear": Linear,
    "words": Words,
    "sentences": Sentences,
}

_LABELS_FOR_A_BEND = 2000
# Either text or the other columns may say nothing, so a few hundred labels can move these shares.
_PULL_ACROSS_SOURCES = 3.0
_OF_THE_MATRIX = {WITH_RATES, NORMAL_SCORES, WITH_COMPONENTS}


@dataclass(frozen=True)
class Blend:
    """A weighted mean of log-odds. `shares` follows `members`."""

    members: tuple[Member, ...]
    shares: tuple[float, ...]
    scaling: Scaling
    rates: tuple[LevelRates, ...]
    bend: Bend

    def log_odds(self, features: Features) -> Floats:
        expect_work(len(features) * sum(trees.forest.size for trees in self.trees))
        own = {name: features.block(name) for name in self._blocks_of_columns}
        total = map_slices(partial(self._log_odds, features.matrix, own), len(features))
        for share, member in zip(self.shares, self.members, strict=True):
            if not _reads_matrix(member):
                total += share * member.log_odds(own)
        return self.bend(total)

    def _log_odds(self, matrix: Floats, own: Blocks, rows: slice) -> Floats:
        matrix = with_rates(matrix[rows], self.rates)
        normal_scores = self.scaling.normal_scores(matrix)
        blocks = {
            WITH_RATES: matrix,
            NORMAL_SCORES: normal_scores,
            WITH_COMPONENTS: self.scaling.with_components(matrix, normal_scores),
            **{name: block[rows] for name, block in own.items()},
        }
        pairs = zip(self.shares, self.members, strict=True)
        weighted = (
            share * member.log_odds(blocks) for share, member in pairs if _reads_matrix(member)
        )
        return sum(weighted, np.zeros(len(matrix)))

    @cached_property
    def _blocks_of_columns(self) -> set[str]:
        asked = {name for member in self.members for name in member.blocks}
        return asked - _OF_THE_MATRIX

    @cached_property
    def trees(self) -> list[Trees]:
        return [member for member in self.members if isinstance(member, Trees)]

    def importances(self) -> Floats:
        """Each feature's share of the gain of all splits, by the shares of the trees."""
        gains = [trees.forest.booster.feature_importance("gain") for trees in self.trees]
        columns = min(map(len, gains))
        gains = [self.scaling.credit_columns(g) if len(g) > columns else g for g in gains]
        shares = np.array(self.shares)[[isinstance(member, Trees) for member in self.members]]
        total = shares @ [gain / (gain.sum() or 1.0) for gain in gains]
        total, of_rates = np.split(total, [len(total) - len(self.rates)])
        total[[each.column for each in self.rates]] += of_rates
        return total / (total.sum() or 1.0)

    def shares_by_block(self) -> dict[str, float]:
        """Of the members that read no part of the matrix."""
        shares = dict.fromkeys(self._blocks_of_columns, 0.0)
        for share, member in zip(self.shares, self.members, strict=True):
            for name in () if _reads_matrix(member) else member.blocks:
                shares[name] += share / len(member.blocks)
        return shares

    def to_dict(self) -> dict[str, Any]:
        names = {kind: name for name, kind in MEMBERS.items()}
        members = [
            {"type": names[type(member)], "share": share, "state": member.to_dict()}
            for member, share in zip(self.members, self.shares, strict=True)
        ]
        return {
            "members": members,
            "scaling": asdict(self.scaling),
            "rates": [*map(asdict, self.rates)],
            "bend": asdict(self.bend),
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        return cls(
            tuple(map(_member_from_dict, stored["members"])),
            tuple(member["share"] for member in stored["members"]),
            Scaling(**stored["scaling"]),
            tuple(LevelRates(**each) for each in stored["rates"]),
            Bend(**stored["bend"]),
        )


@dataclass(frozen=True)
class BlendLearner:
    """`bends` is the first half of calibration, and does harm without the sigmoid after it."""

    n_jobs: int | None = None
    bends: bool = True
    encoder: Encoder | None = None

    def fit(self, sample: Sample, folds: Sequence[Fold], seed: int) -> tuple[Blend, Floats]:
        training = Training.of(sample, folds, seed, self.n_jobs, self.encoder)
        fitted = [each for kind in MEMBERS.values() for each in kind.fit(training)]
        members, held_out = zip(*fitted, strict=True)

        of_matrix = np.array([*map(_reads_matrix, members)])
        shares, log_odds = _stack_by_source(np.column_stack(held_out), of_matrix, sample, folds)
        bend = STRAIGHT
        # Folds that run forward in time are scored by smaller, older models, which bend otherwise.
        if self.bends and len(sample) >= _LABELS_FOR_A_BEND and not sample.runs_forward:
            bend, log_odds = fit_bend(log_odds, sample, folds)
        scaling, rates = training.scaling, training.rates.rates
        return Blend(members, tuple(shares.tolist()), scaling, rates, bend), log_odds


def _reads_matrix(member: Member) -> bool:
    return not _OF_THE_MATRIX.isdisjoint(member.blocks)


def _stack_by_source(
    held_out: Floats, of_matrix: Flags, sample: Sample, folds: Sequence[Fold]
) -> tuple[Floats, Floats]:
    """The matrix's many members say much the same, and count as one beside each of the others."""
    if of_matrix.all():
        return stack(held_out, sample, folds)
    within, log_odds = stack(held_out[:, of_matrix], sample, folds)
    sources = np.column_stack([log_odds, held_out[:, ~of_matrix]])
    across, log_odds = stack(sources, sample, folds, _PULL_ACROSS_SOURCES)
    shares = np.empty(len(of_matrix))
    shares[of_matrix], shares[~of_matrix] = across[0] * within, across[1:]
    return shares, log_odds


def _member_from_dict(stored: dict[str, Any]) -> Member:
    if stored["type"] not in MEMBERS:
        raise InputError(
            f"The model has a member of type {stored['type']!r}, which this fbetacut does not "
            "know. Upgrade fbetacut."
        )
    return MEMBERS[stored["type"]].from_dict(stored["state"])
