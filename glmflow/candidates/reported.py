"""A block's fits as the tables report them, by the model's keys `reml` and `inference`."""

import numpy as np

from glmflow.candidates.block import Block
from glmflow.engine.fits import Fits
from glmflow.engine.problem import Batch, Problem
from glmflow.engine.small_sample.correction import Conventions, corrected, estimates_variance
from glmflow.estimators.ml import maximum_likelihood


def conventions_of(block: Block) -> Conventions:
    return Conventions(block.candidate.reml, block.candidate.spec.inference == "small_sample")


def allows_for_variances(block: Block) -> bool:
    """Whether t and F take the place of z and chi-square, other than through Pearson's dispersion."""
    is_asked = block.estimator.maximises_likelihood and conventions_of(block).small_sample
    return is_asked and estimates_variance(block.problem)


def reported_fits(block: Block, batch: Batch, *, roots: bool) -> Fits:
    """The ranking needs only maximum likelihood, so a dredge's stay `provisional` until it is known."""
    if not block.estimator.maximises_likelihood:
        return block.solve(batch, roots=roots)
    if not _takes_errors_from_reml(block):
        return _reported(block, batch, block.solve(batch, roots=roots))
    fits = _reported(block, batch, maximum_likelihood(block.problem, batch, roots=roots, errors=False))
    # Where REML gave no errors, maximum likelihood's stand.
    if len(failed := np.flatnonzero(np.isnan(fits.variances).any(axis=1))):
        again = batch.take(failed)
        fits.put(failed, _reported(block, again, block.solve(again, roots=roots)))
    return fits


def _takes_errors_from_reml(block: Block) -> bool:
    """Then the Hessian of the unrestricted likelihood, which is half the work of its fit, is not needed."""
    problem = block.problem
    is_mixed = problem.integrates_effects and not problem.correlation
    return is_mixed and problem.is_normal_linear and block.members.named and block.candidate.reml


def _reported(block: Block, batch: Batch, fits: Fits) -> Fits:
    fits = as_ranked(block, block.problem, batch, fits)
    return corrected(block.problem, batch, fits, conventions_of(block), refit=block.members.named)


def as_ranked(block: Block, problem: Problem, batch: Batch, fits: Fits) -> Fits:
    """Maximum-likelihood `fits` of the block's models to `problem`, with their `ranked_loglik`."""
    if not block.candidate.spec.ranked_by_reml:
        return fits
    from glmflow.engine.small_sample.reml import with_restricted_loglik

    return with_restricted_loglik(problem, batch, fits)


def completed(block: Block, fits: Fits) -> Fits:
    """`fits`, which must all be provisional, with the refits that they lack."""
    batch = Batch(fits.masks, responses=fits.responses)
    return corrected(block.problem, batch, fits, conventions_of(block))
