"""Time the local polynomial estimator beside scikit-learn's nearest neighbours.

    python benchmarks/local_polynomial.py [--rows 100000] [--dimension 2]

Each model learns from that many labels and scores as many new rows, on one thread. The error is
the mean distance from the true η.
"""

import argparse
import os
import platform
import time
from typing import Any

import numpy as np
from sklearn.neighbors import KNeighborsClassifier
from threadpoolctl import threadpool_limits

from fbetacut.theory import LocalPolynomialClassifier, make_distribution


def contenders(rows: int, dimension: int) -> dict[str, Any]:
    """The peer comes first, with the number of neighbours that suits a Lipschitz η."""
    neighbours = round(rows ** (2 / (2 + dimension)))
    return {f"{neighbours} nearest neighbours": KNeighborsClassifier(neighbours)} | {
        f"Degree {smoothness - 1}, {rule}": LocalPolynomialClassifier(smoothness, bandwidth=rule)
        for rule in ("theory", "cv")
        for smoothness in (1, 2, 3)
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--dimension", type=int, default=2)
    arguments = parser.parse_args()
    distribution = make_distribution(0.5, 2, arguments.dimension)
    X, y = distribution.sample(arguments.rows, 0)
    queries = distribution.sample_unlabeled(arguments.rows, 1)

    print(f"{platform.machine()}, {os.cpu_count()} cores\n")
    print("| Model | Fit, CPU s | Score, CPU s | Ratio to the peer | Error |\n" + "|---" * 5 + "|")
    peer = None
    for name, model in contenders(*X.shape).items():
        start = time.process_time()
        model.fit(X, y)
        fit = time.process_time() - start
        scores = model.predict_proba(queries)[:, 1]
        score = time.process_time() - start - fit
        peer = peer or fit + score
        error = np.abs(scores - distribution.eta(queries)).mean()
        print(f"| {name} | {fit:.2f} | {score:.2f} | {(fit + score) / peer:.3f} | {error:.4f} |")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
