"""Bayesian fits, by sampling the posterior."""

from glmflow.estimators.bayes.estimator import Bayes

__all__ = ["Bayes"]
