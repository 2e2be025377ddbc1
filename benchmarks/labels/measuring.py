"""How close the audit's F1 from 200 drawn labels is, beside the plain F1 of random labels."""

import numpy as np
import pandas as pd

from benchmarks.accuracy import command, ours
from benchmarks.accuracy.cells import Cell, Record, cached, cell_of_rows, fscore, make_cell
from fbetacut import optimal_threshold
from fbetacut.core.audit.sampled import Draw, Sampled, with_chances
from fbetacut.core.features.encoded import Features
from fbetacut.core.labeling.measuring import Queue

LABELS, DRAWN, REPEATS = 1000, 200, 20
IN_ORDER = ("bank_marketing", "electricity", "noaa_weather")


def changed(
    case: str, truth: np.ndarray, scores: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    luck, labels = random.random(len(truth)), truth.copy()
    if case == "30% of labels shuffled":
        labels[luck < 0.3] = random.permutation(truth[luck < 0.3])
    elif case == "Two thirds of positives gone":
        labels[luck < 2 / 3] = 0
    elif case == "New positives among low scores":
        labels[(scores < np.median(scores)) & (luck < 0.6 * truth.mean())] = 1
    return labels


def run(cell: Cell, cases: tuple[str, ...]) -> list[Record]:
    fitted = (
        ours.fit(cell)[0] if len(cases) > 1 else ours.fit(cell, np.arange(len(cell.y)) * 1.0)[0]
    )
    features = Features(cell.pool, fitted.eta.contract)
    flags = 1 * ((scores := fitted.eta.predict(features)) > (cut := optimal_threshold(scores)))
    keys, random = pd.util.hash_array(np.arange(len(flags))), np.random.default_rng(cell.split)
    decisions = pd.DataFrame({"key": keys, "score": scores, "flag": flags})
    decisions, records = decisions.assign(weight=1.0, day=0, mature=True), []
    for repeat, case in enumerate(cases * REPEATS):
        real = fscore(truth := changed(case, cell.truth, scores, random), flags)
        queue = Queue.of(decisions, np.ones(len(flags), bool), 1.0, cell.split, repeat)
        places, chances = queue.draw(features.hashes[queue.order[: 4 * DRAWN]], DRAWN)
        draw = Draw(0, pd.Series(chances, keys), keys[queue.order[places]])
        known = decisions.assign(label=np.where(np.isin(keys, draw.drawn), truth, np.nan))
        sampled = Sampled.of(with_chances(known, [draw], False), 1.0)
        assert sampled is not None
        low, high = (found := sampled.figures["fscore"]).interval
        errors = {"forecast": 2 * cut - real, "drawn": found.value - real}
        for size in (200, 700):
            rows = random.choice(len(flags), size, replace=False)
            errors[f"random {size}"] = np.nan_to_num(fscore(truth[rows], flags[rows])) - real
        records.append({"case": case, "held": bool(low <= real <= high), **errors})
    return records


def main() -> None:
    given, records = command.arguments(__doc__, splits=1).parse_args(), []
    cases = ("Stable", "30% of labels shuffled", "Two thirds of positives gone")
    cases += ("New positives among low scores",)
    for name, table in command.each_table(given.data, given.tables):
        for split in range(given.splits):
            cell = make_cell(name, table, LABELS, split)
            records += cached(given.cache / "measuring", cell, lambda own: run(own, cases))
        for split, start in enumerate(
            len(table) * np.arange(1, 4) // 4 if name in IN_ORDER else []
        ):
            early = np.sort(np.random.default_rng(split).choice(start, LABELS, replace=False))
            cell = cell_of_rows(
                name, table, LABELS, split, early, np.arange(start, len(table))[:4500]
            )
            records += cached(
                given.cache / "measuring", cell, lambda own: run(own, ("Real drift",))
            )
    columns = ["forecast", "random 200", "random 700", "drawn", "held"]
    errors = pd.DataFrame(records).set_index("case")[columns].astype(float).abs()
    rows = errors.groupby("case", sort=False).mean().itertuples()
    command.show("Mean error of F1", ["Case", *columns], rows)


if __name__ == "__main__":
    main()
