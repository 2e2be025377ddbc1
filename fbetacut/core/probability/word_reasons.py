"""Which words raised a text's score: those without which it falls most.

The n-grams alone are asked, since an encoder would have to read the text again for every word.
"""

import re

import numpy as np
import pandas as pd

from fbetacut.core.features.encoded import Features
from fbetacut.core.learners.blend import Blend
from fbetacut.core.learners.words import Words
from fbetacut.core.probability.eta import Eta

_SHOWN, _MOST_TRIED, _LONGEST = 3, 100, 30
# Scripts without spaces are cut into pieces of about a word's length.
_IDEOGRAPHS, _RUNNING = "\u3040-\u30ff\u3400-\u9fff", "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
_PIECE = re.compile(rf"[{_IDEOGRAPHS}]{{1,2}}|[{_RUNNING}]{{1,5}}|[^\s{_IDEOGRAPHS}{_RUNNING}]+")
_AROUND = ".,;:!?\"'()[]"


def raising_words(eta: Eta, features: Features) -> dict[str, list[list[str]]]:
    """For each text column and each row, a few words as the row spells them."""
    members = eta.scorer.members if isinstance(eta.scorer, Blend) else ()
    by_block = {each.block: each for each in members if isinstance(each, Words)}
    return {
        column.name: _of_texts(by_block[column.block], features.texts(column.block))
        for column in eta.contract.texts
        if column.block in by_block
    }


def with_words(reasons: pd.DataFrame, words: dict[str, list[list[str]]]) -> pd.DataFrame:
    """A reason that is a text column reads like "message: free, prize"."""
    for name, own in words.items():
        told = pd.Series(
            [f"{name}: {', '.join(each)}" if each else name for each in own], reasons.index, "str"
        )
        reasons = reasons.mask(reasons == name, told, axis=0)
    return reasons


def _of_texts(member: Words, texts: np.ndarray) -> list[list[str]]:
    found: list[list[str]] = []
    for start in range(0, len(texts), _MOST_TRIED):
        variants = [_variants(text) for text in texts[start : start + _MOST_TRIED]]
        every = np.array([text for own in variants for text in own.values()], object)
        ends = np.cumsum([*map(len, variants)])[:-1]
        for own, scores in zip(
            variants, np.split(member.log_odds({member.block: every}), ends), strict=True
        ):
            falls, words = scores[0] - scores[1:], [*own][1:]
            best = np.argsort(-falls, kind="stable")[:_SHOWN]
            found.append([words[at][:_LONGEST] for at in best if falls[at] > 0])
    return found


def _variants(text: str) -> dict[str, str]:
    """The text under "", and under each of its words, the text without that word."""
    spelled: dict[str, str] = {}
    for piece in _PIECE.findall(text):
        spelled.setdefault(_key(piece), piece.strip(_AROUND) or piece)

    def without(key: str) -> str:
        return _PIECE.sub(lambda piece: " " if _key(piece[0]) == key else piece[0], text)

    return {"": text} | {word: without(key) for key, word in [*spelled.items()][:_MOST_TRIED]}


def _key(piece: str) -> str:
    return (piece.strip(_AROUND) or piece).lower()
