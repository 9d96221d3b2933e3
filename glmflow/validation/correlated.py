"""Held-out rows of a model with correlated residuals: each is kriged from the rows that were seen."""

from dataclasses import replace

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.engine.fits import Fits
from glmflow.engine.gls.kriging import NewResiduals, conditional_at
from glmflow.engine.problem import Problem
from glmflow.engine.random_effect import NewEffect
from glmflow.validation.held_out import density_and_mean


def held_out_kriged(problem: Problem, fits: Fits, seen: Index, unseen: Index) -> tuple[Array, Array]:
    """As `held_out`, for fits to the `seen` rows. A level with none of those keeps its prior."""
    assert problem.correlation is not None
    kept = tuple(replace(own, codes=own.codes[seen], columns=own.columns[:, seen]) for own in problem.random)
    training = replace(problem.take(seen), random=kept)
    effects = [NewEffect(own.codes[unseen], own.columns[:, unseen]) for own in problem.random]
    y = problem.y.take(unseen)
    sites = problem.correlation.structure.sites.take(problem.correlation.codes[unseen])
    residuals = NewResiduals(sites, problem.predictors[1].take(unseen), y)
    density, mean = np.full((2, len(fits), len(unseen)), np.nan)
    for i in np.flatnonzero(fits.usable):
        x = fits.coefficients[i]
        (shift,), (variance,) = conditional_at(training, x[None], effects, residuals)
        etas = [problem.mean.at(x, unseen) + shift, np.log(variance) / 2]
        density[i], mean[i] = density_and_mean(problem, replace(y, precision=None), etas)
    return density, mean
