"""Count the n-grams of texts by their hashes, so that no model has to hold a word."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse

from fbetacut.core.base.arrays import Indices, Texts

BUCKETS = 2**22
# An n-gram of fewer texts may be somebody's name or number.
MIN_TEXTS = 3
_CHARACTERS_A_STEP = 400_000
# In these scripts a sign is a word or a syllable, and no space parts them. An emoji is a word too.
_STANDS_ALONE = r"([\p{Han}\p{Hiragana}\p{Katakana}\p{So}])"
# Python's \w would cut a word at each vowel sign of an Indian script.
_WORD = r"[^\s!-/:-@\[-`{-~]+|[!?$%]"
_SHARED = {"n_features": BUCKETS, "alternate_sign": False, "norm": None, "lowercase": False}


def folded(texts: Texts) -> pa.Array:
    """A number tells more by its shape than by its digits."""
    text = pc.utf8_lower(pc.utf8_normalize(pa.array(texts, pa.large_string()), "NFKC"))
    text = pc.replace_substring_regex(text, _STANDS_ALONE, r" \1 ")
    return pc.replace_substring_regex(text, "[1-9]", "0")


def in_steps(texts: Texts) -> list[Texts]:
    """In parts whose n-grams take some tens of megabytes."""
    ends = np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts))) // _CHARACTERS_A_STEP
    return np.split(texts, np.flatnonzero(np.diff(ends)) + 1)


def count_ngrams(texts: Texts) -> sparse.csr_array:
    """Words and pairs of words, and from `BUCKETS` on, runs of 2 to 5 characters within a word."""
    from sklearn.feature_extraction.text import HashingVectorizer

    by_words = HashingVectorizer(token_pattern=_WORD, ngram_range=(1, 2), **_SHARED)
    by_characters = HashingVectorizer(analyzer="char_wb", ngram_range=(2, 5), **_SHARED)
    if not len(texts):
        return sparse.csr_array((0, 2 * BUCKETS))
    words = pc.utf8_split_whitespace(text := folded(texts))
    # Each distinct word is cut into runs once, which is where the time goes.
    coded = words.flatten().dictionary_encode()
    cells = np.ones(len(coded)), coded.indices.to_numpy(), words.offsets.to_numpy()
    by_word = sparse.csr_array(cells, shape=(len(texts), len(coded.dictionary)))
    runs = sparse.csr_array(by_characters.transform(coded.dictionary.to_pylist()))
    used, columns = np.unique(runs.indices, return_inverse=True)
    product = by_word @ sparse.csr_array(
        (runs.data, columns, runs.indptr), (runs.shape[0], len(used))
    )
    cells = product.data, used[product.indices], product.indptr
    characters = sparse.csr_array(cells, shape=(len(texts), BUCKETS))
    return sparse.hstack(
        [sparse.csr_array(by_words.transform(text.to_pylist())), characters], "csr"
    )


@dataclass(frozen=True, eq=False)
class TfIdf:
    """The sorted `buckets` of the n-grams that count, and how rare each is."""

    buckets: Indices
    rarity: NDArray[np.float32]

    @classmethod
    def of(cls, distinct: Texts, least: int = MIN_TEXTS) -> Self:
        texts = np.zeros(2 * BUCKETS, np.int32)
        for some in in_steps(distinct):
            buckets, own = np.unique(count_ngrams(some).indices, return_counts=True)
            texts[buckets] += own
        buckets = np.flatnonzero(texts >= least)
        rarity = np.log((1 + len(distinct)) / (1 + texts[buckets])) + 1
        return cls(buckets, rarity.astype(np.float32))

    def of_texts(self, texts: Texts) -> sparse.csr_array:
        return sparse.vstack([self(count_ngrams(some)) for some in in_steps(texts)], "csr")

    def rarity_of(self, buckets: Indices) -> NDArray[np.float32]:
        """One that it does not know is as rare as any."""
        places = self.buckets.searchsorted(buckets)
        places[np.append(self.buckets, -1)[places] != buckets] = len(self.buckets)
        return np.append(self.rarity, self.rarity.max(initial=1))[places]

    def __call__(self, counts: sparse.csr_array) -> sparse.csr_array:
        """A row's words have a length of 1, and so have its runs of characters."""
        places = self.buckets.searchsorted(counts.indices)
        is_known = np.append(self.buckets, -1)[places] == counts.indices
        rows = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))[is_known]
        weights = (1 + np.log(counts.data[is_known])) * self.rarity[places := places[is_known]]
        shape = counts.shape[0], len(self.buckets)
        found = sparse.csr_array((weights, (rows.astype(np.int32), places.astype(np.int32))), shape)
        # Sorted by now, so that a row's sums are the same in any batch.
        halves = 2 * rows + (self.buckets[found.indices] >= BUCKETS)
        found.data /= np.sqrt(np.bincount(halves, found.data**2))[halves]
        return found
