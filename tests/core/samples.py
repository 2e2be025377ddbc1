"""Samples, and a learner that costs nothing, for tests of what comes after the model."""

import numpy as np
import pandas as pd
from scipy.special import expit

from fbetacut.core.features.encoded import Features
from fbetacut.core.features.inference import infer_contract
from fbetacut.core.sample import Labels, Pool, Rows, Sample


def sample_of(frame, labels, groups=None, times=None):
    features = Features(frame, infer_contract(frame)[0])
    return Sample(Rows(features, groups, times), Labels.of(labels))


def pool_of(frame, sample):
    return Pool(Rows(Features(frame, sample.features.contract)), np.ones(len(frame)))


def logistic(rows, seed, intercept=-2.0):
    """One column, and labels whose log-odds are twice that column plus the intercept."""
    random = np.random.default_rng(seed)
    x = random.normal(size=rows)
    return pd.DataFrame({"x": x}), random.random(rows) < expit(2 * x + intercept)


def two_bells(rows, rate, seed):
    """Each class keeps its shape whatever the rate."""
    random = np.random.default_rng(seed)
    labels = random.random(rows) < rate
    return pd.DataFrame({"x": random.normal(size=rows) + 2 * labels}), labels


class FirstColumn:
    """Takes the first column for log-odds, and leaves the rest to calibration."""

    def fit(self, sample, folds, seed):
        held_out = np.full(len(sample), np.nan)
        for fold in folds:
            held_out[fold.test] = self.log_odds(sample.features)[fold.test]
        return self, held_out

    def log_odds(self, features):
        return features.matrix[:, 0]
