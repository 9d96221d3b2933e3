"""Maximum likelihood."""

from glmflow.engine.fit import fit
from glmflow.engine.fits import Fits
from glmflow.engine.problem import Batch, Problem
from glmflow.estimators.base import Estimator, Fittable


class MaximumLikelihood(Estimator):
    name = "ml"
    phrase = "maximum likelihood"
    takes_parts = True
    takes_random_effects = True
    without_nonlinear_means = None
    score = "likelihood"
    maximises_likelihood = True

    def fit(self, block: Fittable, batch: Batch, *, roots: bool = False) -> Fits:
        return maximum_likelihood(block.problem, batch, roots=roots)


def maximum_likelihood(problem: Problem, batch: Batch, *, roots: bool = False, errors: bool = True) -> Fits:
    """Without `errors`, a solver may skip the standard errors, which refits seldom need."""
    return fit(problem, batch, roots=roots, errors=errors)
