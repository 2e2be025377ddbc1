"""How often an audit raises a false alarm, and how soon it catches a planted shift.

Each table is shuffled, so it is stable. A model learns from the first rows, and the rest arrive a
day at a time, each day with an audit. A shift begins on day five: every label of a random share of
the rows is drawn anew, at the table's class rate, whatever the features say. The stable
days are audited once more with labels only for the flags and for half of the missed positives.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from fbetacut import FScoreClassifier
from fbetacut.core.audit.outcome import Forecaster
from fbetacut.core.audit.review import find_misses
from fbetacut.schemas.settings.labels import AuditSettings

DAYS, FIRST_SHIFTED_DAY = 12, 4
TOLERANCE = AuditSettings(labels="-").tolerance


def decide(table: pd.DataFrame, labels: int) -> tuple[pd.DataFrame, Forecaster]:
    features, rest = table.drop(columns="target"), table[labels:]
    model = FScoreClassifier(n_jobs=1, random_state=0)
    model.fit(features[:labels], table["target"][:labels], features[labels:])
    scores = model.predict_proba(features[labels:])[:, 1]
    columns = {"score": scores, "flag": (scores > model.threshold_) * 1, "label": rest["target"]}
    day = np.arange(len(rest)) * DAYS // len(rest)
    rows = pd.DataFrame(columns).assign(key=range(len(rest)), day=day, version=1, weight=1.0)
    rows = rows.assign(label=rows["label"] * 1.0, mature=True, period=[f"{d:02}" for d in day])
    return rows, Forecaster({1: model.rule_.eta.calibrator}, 1.0)


def has_alarm(rows: pd.DataFrame, day: int, forecaster: Forecaster) -> bool:
    return bool(find_misses(rows[rows["day"] <= day], forecaster, TOLERANCE, frozenset()))


def with_complaints(rows: pd.DataFrame) -> pd.DataFrame:
    has_complained = (rows["label"] == 1) & (rows["key"] % 2 == 0)
    return rows.assign(label=rows["label"].where((rows["flag"] == 1) | has_complained))


def days_to_catch(rows: pd.DataFrame, share: float, forecaster: Forecaster) -> float:
    random = np.random.default_rng(1)
    is_redrawn = (random.random(len(rows)) < share) & (rows["day"] >= FIRST_SHIFTED_DAY)
    rows = rows.assign(label=rows["label"].mask(is_redrawn, random.permutation(rows["label"])))
    caught = (day for day in range(FIRST_SHIFTED_DAY, DAYS) if has_alarm(rows, day, forecaster))
    return next(caught, np.inf) - FIRST_SHIFTED_DAY + 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="Parquet tables with a 0/1 column `target`")
    found = []
    for path in sorted(parser.parse_args().folder.glob("*.parquet")):
        for seed, labels in enumerate((500, 2000)):
            table = pd.read_parquet(path).sample(frac=1, random_state=seed)[: labels + 12_000]
            rows, forecaster = decide(table, labels)
            false = np.mean([has_alarm(rows, day, forecaster) for day in range(DAYS)])
            chosen = with_complaints(rows)
            misled = np.mean([has_alarm(chosen, day, forecaster) for day in range(DAYS)])
            days = {f"{s:.0%} redrawn": days_to_catch(rows, s, forecaster) for s in (0.5, 0.2)}
            rates = {"false": false, "complaints": misled}
            found.append({"labels": labels, "rows a day": len(rows) // DAYS} | rates | days)
            print(path.stem, found[-1], flush=True)
    results = pd.DataFrame(found)
    print(f"False alarms: {results['false'].mean():.1%} of {len(results) * DAYS} audits")
    print(f"With flags and complaints: {results['complaints'].mean():.1%}")
    for name, days in results.filter(like="redrawn").items():
        caught = ", ".join(f"{(days <= limit).mean():.0%} by day {limit}" for limit in (1, 3, 8))
        print(f"{name}: caught in {caught}")


if __name__ == "__main__":
    main()
