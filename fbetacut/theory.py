"""The estimator that the rates are proved for, and distributions to test any classifier on."""

from fbetacut.core.local.classifier import LocalPolynomialClassifier
from fbetacut.core.theory.catalog import make_bumps, make_distribution
from fbetacut.core.theory.distribution import Distribution
from fbetacut.core.theory.excess import excess_fscore

__all__ = [
    "Distribution",
    "LocalPolynomialClassifier",
    "excess_fscore",
    "make_bumps",
    "make_distribution",
]
