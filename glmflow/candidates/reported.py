"""A block's fits as the tables report them, by the model's keys `reml` and `inference`."""

from glmflow.candidates.block import Block
from glmflow.engine.fits import Fits
from glmflow.engine.problem import Batch, Problem
from glmflow.engine.small_sample.correction import Conventions, corrected, estimates_variance


def conventions_of(block: Block) -> Conventions:
    return Conventions(block.candidate.reml, block.candidate.spec.inference == "small_sample")


def allows_for_variances(block: Block) -> bool:
    """Whether t and F take the place of z and chi-square, other than through Pearson's dispersion."""
    is_asked = block.estimator.maximises_likelihood and conventions_of(block).small_sample
    return is_asked and estimates_variance(block.problem)


def reported_fits(block: Block, batch: Batch, *, roots: bool) -> Fits:
    """The ranking needs only maximum likelihood, so a dredge's stay `provisional` until it is known."""
    fits = block.solve(batch, roots=roots)
    if not block.estimator.maximises_likelihood:
        return fits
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
