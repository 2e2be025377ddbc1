"""The pool check: tell a pool or a batch that has drifted from a feed that is broken.

A batch differs from a pool: it may well be one region's rows, or the few dozen largest orders.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fbetacut.core.base.findings import Finding, Severity, has_errors
from fbetacut.core.features.column_profile import ColumnProfile, share_up_to
from fbetacut.core.monitoring.profile import Profile
from fbetacut.core.settings import PoolCheck

# Fewer values than this prove nothing about a column.
MIN_VALUES = 30
# Chance alone exceeds this many standard errors in about one comparison of a thousand.
_CHANCE = 3.3
# Many rows may share one score, which is never quite the same in the folds as in the whole model.
_SAME_ODDS = 1.2
# Fewer rows than this may be a corner of the population. No threshold is solved on so few either.
SMALL_BATCH = 200


@dataclass(frozen=True)
class _Pair:
    """One column before and now, and the rows that each was seen in."""

    before: ColumnProfile
    now: ColumnProfile
    rows_before: int
    rows_now: int


def compare_with_training(
    training: Sequence[Profile], now: Profile, threshold: float, limits: PoolCheck
) -> list[Finding]:
    """`training` holds each view of the training data that the model suits. The nearest counts."""
    views = (compare_profiles(v, now, "the training data", threshold, limits) for v in training)
    return min(views, key=lambda found: (has_errors(found), len(found)))


def compare_profiles(
    before: Profile, now: Profile, reference: str, threshold: float, limits: PoolCheck
) -> list[Finding]:
    """Errors are signs of a broken feed, and warnings ordinary drift. A column gets one at most."""
    if min(before.rows, now.rows) < MIN_VALUES:
        return []
    findings = []
    for name, column in now.columns.items():
        if name in before.columns and name not in limits.ignore:
            pair = _Pair(before.columns[name], column, before.rows, now.rows)
            severity: Severity = "error"
            if (change := next(_breakages(pair, limits), None)) is None:
                severity, change = "warning", next(_drifts(pair, limits.drift), None)
            if change is not None:
                message = f"Against {reference}, column {name!r} {change}."
                findings.append(Finding(severity, message))
    if before.scores and now.scores:
        changes = _score_changes(before, now, threshold, limits)
        findings += [Finding("warning", f"Against {reference}, {change}.") for change in changes]
    return findings


def _breakages(pair: _Pair, limits: PoolCheck) -> Iterator[str]:
    before, now = pair.before, pair.now

    def has_lost(share_before: float, share_now: float) -> bool:
        enough = share_before * min(pair.rows_before, pair.rows_now) >= MIN_VALUES
        return enough and 1 - share_now / share_before > limits.emptied

    if has_lost(1 - before.gaps, 1 - now.gaps):
        yield f"has been emptied: {now.gaps:.0%} of it is blank, up from {before.gaps:.0%}"
    # A flag such as "is a weekend" may well be 0 for a whole day's rows; a measurement is not.
    is_measurement = len(set(before.quantiles)) > len(before.quantiles) / 2
    if is_measurement and has_lost(before.nonzero, now.nonzero):
        yield f"has been zeroed: {now.nonzero:.0%} of it is nonzero, down from {before.nonzero:.0%}"
    # Where one code, such as -1 for "never", is most of the values, their size says nothing.
    is_code = len(set(before.magnitudes)) == 1 and len(set(now.magnitudes)) > 1
    if (
        not is_code
        and min(before.nonzero * pair.rows_before, now.nonzero * pair.rows_now) >= MIN_VALUES
    ):
        ratios = np.array(now.magnitudes) / before.magnitudes
        if ratios.min() > limits.unit_ratio or ratios.max() < 1 / limits.unit_ratio:
            yield (
                f"seems to be in another unit: its values are {ratios[1]:.3g} times as large "
                f"(typically {now.magnitudes[1]:.6g}, not {before.magnitudes[1]:.6g})"
            )


def _drifts(pair: _Pair, limit: float) -> Iterator[str]:
    before, now = pair.before, pair.now

    def is_beyond_limit(change: float, filled: bool = True) -> bool:
        rows_before = pair.rows_before * (1 - before.gaps if filled else 1)
        rows_now = pair.rows_now * (1 - now.gaps - now.unseen if filled else 1)
        return change > max(limit, _noise(rows_before, rows_now))

    if is_beyond_limit(abs(now.gaps - before.gaps), filled=False):
        yield f"is blank in {now.gaps:.0%} of the rows, not {before.gaps:.0%}"
    if is_beyond_limit(now.unseen - before.unseen, filled=False):
        yield f"has an unseen category in {now.unseen:.0%} of the rows"
    if is_beyond_limit(distance := _distance(before.quantiles, now.quantiles)):
        yield f"has moved by {distance:.0%} of the rows ({_move(before.quantiles, now.quantiles)})"
    if before.shares and now.shares:
        changes = {
            category: abs(now.shares.get(category, 0) - before.shares.get(category, 0))
            for category in before.shares | now.shares
        }
        # Among many categories, small chance differences add up. Half of a normal error's mean
        # size is 0.4 of its standard deviation.
        chance = sum(np.sqrt(share * (1 - share)) for share in before.shares.values())
        chance *= 0.4 * np.sqrt(1 / pair.rows_before + 1 / pair.rows_now)
        if is_beyond_limit(sum(changes.values()) / 2 - chance):
            most = max(changes, key=changes.__getitem__)
            shares = f"{now.shares.get(most, 0):.0%}, not {before.shares.get(most, 0):.0%}"
            yield f"has another mix of categories: {most!r} is {shares}"


def _score_changes(
    before: Profile, now: Profile, threshold: float, limits: PoolCheck
) -> Iterator[str]:
    noise = _noise(before.rows, now.rows)
    if (distance := _score_distance(before.scores, now.scores)) > max(limits.drift, noise):
        yield f"the scores have moved by {distance:.0%} of the rows"
    share_before, share_now = before.flagged_share(threshold), now.flagged_share(threshold)
    low, high = sorted([share_before, share_now])
    # The quantiles resolve a share to 0.01, and to 0.001 below that.
    unresolved = 0.01 if high > 0.01 else 0.001
    if high > limits.flagged_ratio * low and high - low > 2 * noise * high**0.5 + unresolved:
        yield f"this threshold flags {share_now:.1%} of the rows, not {share_before:.1%}"


def _distance(before: list[float], now: list[float]) -> float:
    """Kolmogorov's: the largest difference between the shares of rows up to any one value."""
    if not (before and now):
        return 0.0
    points = np.array(before + now)
    return float(np.abs(share_up_to(before, points) - share_up_to(now, points)).max())


def _move(before: list[float], now: list[float]) -> str:
    """By the median or, where ties hold that in place, by the value at which they differ most."""
    if (old := f"{before[50]:.6g}") != (new := f"{now[50]:.6g}"):
        return f"median {old} to {new}"
    points = np.array(before + now)
    then, above = (1 - share_up_to(each, points) for each in (before, now))
    at = np.abs(above - then).argmax()
    return f"{above[at]:.0%} are above {points[at]:.6g}, not {then[at]:.0%}"


def _score_distance(before: list[float], now: list[float]) -> float:
    """The same, of the rows whose odds have moved by more than a fit's own noise."""
    points = np.array(before + now)
    higher = points * _SAME_ODDS / (1 + points * (_SAME_ODDS - 1))
    pairs = ((before, now), (now, before))
    return max(float(np.max(share_up_to(a, points) - share_up_to(b, higher))) for a, b in pairs)


def _noise(rows_before: float, rows_now: float) -> float:
    return _CHANCE / 2 * (1 / max(rows_before, 1) + 1 / max(rows_now, 1)) ** 0.5


def judge_batch(
    batch: Profile,
    training: Sequence[Profile],
    pool: Profile,
    threshold: float,
    limits: PoolCheck,
) -> tuple[list[Finding], list[str]]:
    """The findings, and the columns that prove the feed broken. `pool` is the version's own."""

    def is_broken(name: str, against: Sequence[Profile]) -> bool:
        alone = replace(batch, columns={name: batch.columns[name]}, scores=[])
        return has_errors(compare_with_training(against, alone, threshold, limits))

    def is_honest(name: str) -> bool:
        if pool.rows >= SMALL_BATCH and not is_broken(name, [pool]):  # accepted at training
            return True
        known = (each.columns[name] for each in (*training, pool) if name in each.columns)
        now = batch.columns[name]
        return batch.rows < SMALL_BATCH and any(_could_be_part(now, whole) for whole in known)

    findings = compare_with_training(training, batch, threshold, limits)
    suspects = batch.columns if has_errors(findings) else ()
    return findings, [n for n in suspects if is_broken(n, training) and not is_honest(n)]


def _could_be_part(part: ColumnProfile, whole: ColumnProfile) -> bool:
    """Whether the whole has any rows like most of the part's: as blank, as zero, or as large."""
    if part.gaps > 0.5:
        return whole.gaps > 0
    sizes = np.abs(whole.quantiles)
    if part.nonzero < (1 - part.gaps) / 2:
        return 1 - whole.gaps - whole.nonzero > 1e-9
    if not (part.magnitudes and sizes.any()):
        return False
    # Beside zeros or negative values, nothing is too small.
    least = max(whole.quantiles[0], 0) if whole.quantiles[-1] > 0 else sizes.min()
    return bool(part.magnitudes[0] <= sizes.max() and part.magnitudes[-1] >= least)
