"""F1 from a column of 2,500 shops, beside the rule that knows each shop's true rate.

Run `python -m benchmarks.many_levels`.
"""

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

from fbetacut import FScoreClassifier

SHOPS, POOL = 2500, 20_000


def orders(rows: int, seed: int) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """Features, labels, and whether each row's shop is one of the risky quarter."""
    random = np.random.default_rng(seed)
    shop = random.integers(0, SHOPS, rows)
    table = pd.DataFrame({"shop": [f"S{n}" for n in shop], "noise": random.normal(size=rows)})
    is_risky = shop % 4 == 0
    return table, random.random(rows) < np.where(is_risky, 0.6, 0.05), is_risky


def main() -> None:
    pool, truth, is_risky = orders(POOL, 1)
    print("| Labels | F1 | Forecast | With the true rates |\n|--:|--:|--:|--:|")
    for labels in (10_000, 20_000, 40_000):
        table, y, _ = orders(labels, 0)
        model = FScoreClassifier(random_state=0).fit(table, y, X_unlabeled=pool)
        reached, best = (f1_score(truth, flags) for flags in (model.predict(pool), is_risky))
        print(f"| {labels:,} | {reached:.3f} | {model.expected_fscore_:.3f} | {best:.3f} |")


if __name__ == "__main__":
    main()
