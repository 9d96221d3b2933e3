"""Refitting one model with some coefficients held, for likelihood ratios."""

from glmflow.engine.fits import Fits
from glmflow.engine.problem import Batch
from glmflow.estimators.ml import maximum_likelihood
from glmflow.model.fitted import FittedModel


def has_likelihood_ratios(model: FittedModel) -> bool:
    """A smooth's penalty is chosen anew in each refit, so the likelihoods would not be nested."""
    return model.block.estimator.maximises_likelihood and model.block.is_parametric(model.member)


def refit(model: FittedModel, batch: Batch) -> Fits:
    return maximum_likelihood(model.problem, batch, errors=False)
