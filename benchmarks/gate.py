"""How many rows does the gate need to tell a gain of 0.02 F1 from a loss of 0.02?

Both models see the true log-odds through noise of their own, are calibrated and are cut at their
θ̂. The candidate's noise is set so that its F1 in the population is 0.02 above or below the
champion's. Each trial draws labeled rows from that population and asks the real gate.
"""

import argparse
from typing import get_args

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit

from fbetacut.core.base.arrays import Flags, Floats
from fbetacut.core.features.contract import FeatureContract
from fbetacut.core.features.encoded import Features
from fbetacut.core.gate.comparison import compare
from fbetacut.core.gate.contest import Contest
from fbetacut.core.gate.verdict import decide
from fbetacut.core.probability.calibration import fit_sigmoid
from fbetacut.core.sample import Labels, Rows, Sample
from fbetacut.core.settings import Gate, WhenUnsure
from fbetacut.core.threshold.metrics import measure
from fbetacut.core.threshold.solver import optimal_threshold

POPULATION = 1_000_000
CHAMPION_NOISE = 0.8
DIFFERENCE = 0.02
SIZES = (500, 2000, 4000, 8000, 16_000, 32_000, 64_000, 128_000)
POLICIES = [name for name in get_args(WhenUnsure) if name != "promote"]


class Population:
    def __init__(self, class_rate: float, random: np.random.Generator) -> None:
        signal, self.first_noise, self.second_noise = random.normal(size=(3, POPULATION))
        self.signal = 2.5 * signal
        intercept = brentq(lambda c: expit(self.signal + c).mean() - class_rate, -20, 20)
        self.labels = random.random(POPULATION) < expit(self.signal + intercept)

    def flags(self, noise: Floats) -> Flags:
        log_odds, part = self.signal + noise, slice(50_000)
        calibrator = fit_sigmoid(log_odds[part], self.labels[part], np.ones(50_000))
        return (scores := calibrator(log_odds)) > optimal_threshold(scores)

    def fscore(self, flags: Flags) -> float:
        return measure(flags, self.labels, np.ones(POPULATION), 1).fscore or 0.0

    def candidate(self, fscore: float) -> Flags:
        def surplus(size: float) -> float:
            return self.fscore(self.flags(size * self.second_noise)) - fscore

        return self.flags(brentq(surplus, 0, 3, xtol=1e-3) * self.second_noise)


def promoted(ours: Flags, theirs: Flags, labels: Flags) -> list[bool]:
    """Under each policy, for a candidate that has newer labels."""
    sample = Sample(Rows(Features(pd.DataFrame(), FeatureContract(()))), Labels.of(labels))
    contest = Contest("test", compare(ours, theirs, sample, np.arange(len(labels)), 1))
    policies = (Gate(when_unsure=name) for name in POLICIES)
    return [decide(contest, 1, policy, 1).passed for policy in policies]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=400)
    trials, random = parser.parse_args().trials, np.random.default_rng(0)
    for class_rate in (0.25, 0.05):
        population = Population(class_rate, random)
        champion = population.flags(CHAMPION_NOISE * population.first_noise)
        fscore = population.fscore(champion)
        print(f"\n{class_rate:.0%} positives, champion's F1 {fscore:.3f}. Share promoted:\n")
        names = [f"`{name}`, {kind}" for name in POLICIES for kind in ("worse", "better")]
        print("| Rows | " + " | ".join(names) + " |\n|--:|" + "--:|" * len(names))
        candidates = [population.candidate(fscore + sign * DIFFERENCE) for sign in (-1, 1)]
        for size in SIZES:
            draws = random.integers(POPULATION, size=(trials, size))
            outcomes = [
                [promoted(flags[rows], champion[rows], population.labels[rows]) for rows in draws]
                for flags in candidates
            ]
            shares = np.mean(outcomes, axis=1).T.ravel()
            print(f"| {size:,} | " + " | ".join(f"{share:.0%}" for share in shares) + " |")


if __name__ == "__main__":
    main()
