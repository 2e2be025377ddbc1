"""The estimator that the rates are proved for, and distributions to test any classifier on."""

from fbetacut.core.learners.local.classifier import LocalPolynomialClassifier
from fbetacut.core.theory.distribution import Distribution, excess_fscore
from fbetacut.core.theory.families import make_bumps, make_distribution

__all__ = [
    "Distribution",
    "LocalPolynomialClassifier",
    "excess_fscore",
    "make_bumps",
    "make_distribution",
]
