"""Test a model's smooths on simulated data."""

from dataclasses import replace

import numpy as np

from glmflow.engine.problem import Batch, Problem
from glmflow.estimators.ml import maximum_likelihood
from glmflow.inference.smooths.fitted import smooths_of, working
from glmflow.inference.smooths.significance import tests_of
from glmflow.model.fitted import FittedModel
from glmflow.validation.ledger import Ledger


def smooth_p_values(model: FittedModel, problem: Problem, ledger: Ledger) -> list[float]:
    """A smooth's likelihood ratio is too eager, so it gets the test of the `smooths` table."""
    fit = maximum_likelihood(problem, Batch(model.fit.masks), roots=True)
    ledger.note_fits(np.array([model.number]), fit)
    refitted = replace(model, fit=fit).on(problem)
    smooths = smooths_of(refitted)
    if not fit.usable[0]:
        return [np.nan] * len(smooths)
    return [test.p_value for test in tests_of(smooths, working(refitted).weights)]
