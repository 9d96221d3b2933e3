"""Fit a batch of models with smooths, choosing each smoothness by REML as `mgcv::gam` does."""

from dataclasses import replace

import numpy as np

from glmflow.arrays import Index, Mask, chunks
from glmflow.engine.aliasing import drop_aliased
from glmflow.engine.fits import EffectiveDf, Ending, Fits
from glmflow.engine.gam.edge import fit_in_range
from glmflow.engine.gam.penalised import penalised_objective
from glmflow.engine.glm import fit_glm
from glmflow.engine.groups import groups
from glmflow.engine.penalties import covered, weights_over
from glmflow.engine.problem import Batch, Problem
from glmflow.engine.reparameterisation import reparameterise

CELLS_AT_ONCE = 2**19  # members times coefficients squared: more saves calls, and costs memory


def fit_smooth(problem: Problem, batch: Batch, *, roots: bool = False) -> Fits:
    """`loglik` is conditional on the fitted curves, and the covariance is the Bayesian one.

    The search for smoothness ignores `batch.start`, so that a refit finds the same maximum.
    """
    penalised = np.isin(np.arange(problem.size), covered(problem.penalties))
    curved = batch.masks & penalised
    held = None if batch.held is None else batch.fixed_values()
    fits = fit_glm(problem, replace(batch, masks=batch.masks & ~penalised, held=held), roots=roots)
    edf, sds = np.zeros((2, len(batch), len(problem.penalties)))
    fits = replace(fits, effective_df=EffectiveDf(fits.df, fits.mean_df(problem.mean.slots), edf, sds))

    # The straight fit has dropped the aliased columns, and gives the start.
    ill_conditioned = drop_aliased(problem, fits.masks)[1]
    fits.masks[curved] = True
    batch = replace(batch, masks=fits.masks.copy(), held=held, start=fits.coefficients.copy())
    chosen = np.flatnonzero(curved.any(axis=1) & (fits.endings < Ending.NO_START))
    with np.errstate(all="ignore"):
        for group, orthogonal in groups(problem, batch.take(chosen), ill_conditioned[chosen]):
            width = int(batch.masks[chosen[group]].any(axis=0).sum())
            for members in chunks(chosen[group], CELLS_AT_ONCE // width**2):
                separated = fits.endings[members] >= Ending.EDGE
                found = _fit_group(
                    problem,
                    batch.take(members),
                    penalised,
                    separated=separated,
                    orthogonal=orthogonal,
                    roots=roots,
                )
                fits.put(members, found)
    return fits


def _fit_group(
    problem: Problem, batch: Batch, penalised: Mask, *, separated: Mask, orthogonal: bool, roots: bool
) -> Fits:
    # Passed as held, penalised columns are scaled but never mixed, so the penalty stays diagonal.
    as_held = Batch(batch.masks & ~penalised, held=batch.fixed_values() + (batch.masks & penalised))
    working = reparameterise(problem, as_held, orthogonal)
    objective = penalised_objective(working.problem, working.enter(batch))
    weights = weights_over(problem.penalties, working.slots)
    present: Index = np.flatnonzero(weights.any(axis=1))
    shapes = (weights[present] * working.to_original.diagonal() ** 2)[:, objective.mean]
    found = fit_in_range(objective, shapes, separated)
    edf, sds = np.zeros((2, len(batch), len(problem.penalties)))
    assert found.effective_df is not None
    edf[:, present] = found.effective_df.smooths
    sds[:, present] = found.effective_df.sds
    df = replace(found.effective_df, smooths=edf, sds=sds)
    return replace(working.leave(found, found.limits, problem.size, roots), effective_df=df)
