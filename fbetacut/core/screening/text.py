"""What the screening needs for text columns, of which the matrix holds next to nothing."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import scipy
from scipy import sparse

from fbetacut.core.base.arrays import Floats, Indices, Texts, sums_by
from fbetacut.core.features.encoded import Features
from fbetacut.core.learners.words import fit_close
from fbetacut.core.monitoring.profile import Subsample
from fbetacut.core.sample import Sample
from fbetacut.core.screening.copies import MIN_ROWS, Copies, repeats_alike
from fbetacut.core.screening.neighbours import Points, nearest, nearest_others, some_of
from fbetacut.core.text.ngrams import TfIdf, count_ngrams, in_steps

# Two texts whose n-grams have a cosine of 0.7, as a post and its retweet or two of a template do.
_NEAR = np.sqrt(2 * (1 - 0.7))
# People write shorter texts alike without copying.
_SHORTEST = 25
_AXES, _NEIGHBOURS, _QUERIES, _FOLDS = 256, 4, 2000, 3
_MIN_EXCESS, _CLEAR = 0.05, 3.0


@dataclass(frozen=True)
class _Labeled:
    """The labeled rows that are long enough, and the sets into which near-copies join all rows."""

    tf_idf: TfIdf
    rows: Indices
    points: Points
    sets: Indices

    @classmethod
    def of(cls, sample: Sample) -> Self | None:
        rows, texts = _long_texts(sample.features)
        if len(rows) < MIN_ROWS:
            return None
        tf_idf = TfIdf.of(pd.unique(texts[some_of(len(texts), 5 * _QUERIES)]), least=1)
        points = _points(texts, tf_idf)
        distances, found = nearest_others(points, np.arange(len(rows)), _NEIGHBOURS)
        which, rank = np.nonzero(distances <= _NEAR)
        ends = rows[which], rows[found[which, rank]]
        links = sparse.coo_array((np.ones(len(which)), ends), (len(sample),) * 2)
        return cls(
            tf_idf,
            rows,
            points,
            scipy.sparse.csgraph.connected_components(links, directed=False)[1],
        )

    def matched(self, others: Features) -> tuple[Indices, Points]:
        """The labeled row of each of the others that nearly copies one, and all their points."""
        points = _points(_long_texts(others)[1], self.tf_idf)
        if not len(points):
            return self.rows[:0], points
        distances, found = nearest(self.points, points, 1)
        return self.rows[found[distances <= _NEAR]], points


def find_text_copies(sample: Sample, pool: Subsample | None) -> Copies | None:
    """Unless the pool's texts meet a labeled one as often, so that the folds flatter nothing."""
    if (labeled := _Labeled.of(sample)) is None:
        return None
    sets = labeled.sets
    is_twin, asked = np.bincount(sets)[sets] > 1, _some(pool, sample)
    matched, points = labeled.matched(asked)
    size = max(len(asked), 1)
    if not any(
        _is_excess(
            int(np.sum(is_twin & own)), len(sample), int(own[matched].sum()), size, own.mean()
        )
        for own in (sample.labels, ~sample.labels)
    ):
        return None
    in_pool, natural = False, len(matched) / size
    if len(points) > 1:
        twins = np.sum(nearest_others(points, np.arange(len(points)), 1)[0] <= _NEAR)
        in_pool = repeats_alike(is_twin.mean() - natural, twins / size - natural)
    return Copies(sets, sums_by(sets[matched], np.ones(len(matched)), sets.max() + 1), in_pool)


def count_text_copies(test: Features, sample: Sample, pool: Subsample | None) -> int:
    """How many of another table's rows nearly copy a labeled text, beyond what is natural."""
    if (labeled := _Labeled.of(sample)) is None:
        return 0
    asked = test.take(some_of(len(test), _QUERIES))
    found, others = len(labeled.matched(asked)[0]), _some(pool, sample)
    natural = float(np.mean(np.bincount(labeled.sets)[labeled.sets] > 1))
    natural = max(natural, len(labeled.matched(others)[0]) / max(len(others), 1))
    is_copied = _is_excess(found, len(asked), 2 * natural * len(sample), len(sample), 1)
    return round(found / len(asked) * len(test)) if is_copied else 0


def text_scores(sample: Sample, pool: Features) -> tuple[Floats, Floats]:
    """A column for each text column, for the labeled rows and for the pool's. Every row is scored
    by one of three models that has not seen it, so that both are scored alike.
    """
    groups = np.arange(len(sample)) if sample.groups is None else sample.groups
    folds = np.random.default_rng(1).permutation(groups.max() + 1)[groups] % _FOLDS
    folds, labels = np.append(folds, np.arange(len(pool)) % _FOLDS), sample.labels
    columns = sample.features.contract.texts
    scores = np.zeros((len(folds), len(columns)))
    for at, column in enumerate(columns):
        texts = np.concatenate([each.texts(column.block) for each in (sample.features, pool)])
        design = TfIdf.of(pd.unique(texts)).of_texts(texts)
        for fold in range(_FOLDS):
            if np.ptp(labels[train := np.flatnonzero(folds[: len(sample)] != fold)] * 1):
                slopes, intercept = fit_close(design[train], labels[train], np.ones(len(train)))
                scores[folds == fold, at] = design[folds == fold] @ slopes + intercept
    return scores[: len(sample)], scores[len(sample) :]


def _is_excess(twins: float, rows: int, natural: float, others: int, share: float) -> bool:
    """`share` is that of the rows' class."""
    excess, pooled = twins / rows - natural / others, min((twins + natural) / (rows + others), 1)
    # Twins come in pairs, which doubles the variance of their number.
    noise = np.sqrt(pooled * (1 - pooled) * (2 / rows + (others > 1) / others))
    return bool(excess > max(_MIN_EXCESS * share, _CLEAR * noise))


def _some(pool: Subsample | None, sample: Sample) -> Features:
    contract = sample.features.contract
    if pool is None:
        return sample.features.take(np.empty(0, np.intp))
    return pool.take(some_of(len(pool), _QUERIES)).features(contract)


def _long_texts(features: Features) -> tuple[Indices, Texts]:
    columns = (features.texts(column.block) for column in features.contract.texts)
    texts = np.array([" ".join(row).strip() for row in zip(*columns, strict=True)], object)
    rows = np.flatnonzero(np.fromiter(map(len, texts), int, len(texts)) >= _SHORTEST)
    return rows, texts[rows]


def _points(texts: Texts, tf_idf: TfIdf) -> Points:
    """Each n-gram goes to one axis with a random sign, which keeps the cosine of texts that are
    alike to within about 0.03.
    """
    from sklearn.preprocessing import normalize

    parts = [np.empty((0, _AXES), np.float32)]
    for some in in_steps(texts) if len(texts) else ():
        counts = count_ngrams(some)
        rows = np.repeat(np.arange(len(some)), np.diff(counts.indptr))
        signs = np.where(counts.indices // _AXES % 2, 1.0, -1.0)
        cells = signs * (1 + np.log(counts.data)) * tf_idf.rarity_of(counts.indices)
        sums = np.bincount(rows * _AXES + counts.indices % _AXES, cells, len(some) * _AXES)
        parts.append(normalize(sums.reshape(-1, _AXES)).astype(np.float32))
    return np.concatenate(parts)
