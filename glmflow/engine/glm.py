"""Fit a batch of models that have fixed effects alone, by least squares or by Newton's method."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from glmflow.arrays import Array, Index, chunks
from glmflow.engine.aliasing import drop_aliased, drop_unidentified
from glmflow.engine.ascent import members_at_once
from glmflow.engine.conclude import conclude
from glmflow.engine.fits import Ending, Fits
from glmflow.engine.groups import groups
from glmflow.engine.least_squares import LeastSquares
from glmflow.engine.maximum import maximise
from glmflow.engine.memory import keep_freed_memory
from glmflow.engine.objective import Objective
from glmflow.engine.problem import Batch, Problem
from glmflow.engine.reparameterisation import reparameterise

# Some members, their fits in working coefficients, and the directions in which they ran to infinity.
Solutions = Iterator[tuple[Index, Fits, Array | None]]


def fit_glm(problem: Problem, batch: Batch, *, roots: bool = False, errors: bool = True) -> Fits:
    """As `engine.fit.fit`, with no regard to random effects or penalties."""
    keep_freed_memory()
    fits = Fits.blank(len(batch), problem.size, roots)
    with np.errstate(all="ignore"):  # a trial step may leave the link's range, and is then refused
        masks, ill_conditioned = drop_aliased(problem, batch.masks)
        batch = replace(batch, masks=masks, held=None if batch.held is None else batch.fixed_values())
        for members, orthogonal in groups(problem, batch, ill_conditioned):
            group = batch.take(members)
            working = reparameterise(problem, group, orthogonal)
            objective = Objective(working.problem, working.enter(group))
            objective.batch = drop_unidentified(objective)
            if problem.is_least_squares:
                solutions = _by_least_squares(objective)
            else:
                solutions = _by_newton(objective, errors=errors or roots)
            for chunk, found, limits in solutions:
                fits.put(members[chunk], working.leave(found, limits, problem.size, roots))
    return fits


def _by_least_squares(objective: Objective) -> Solutions:
    solver = LeastSquares(objective)
    for chunk in chunks(np.arange(len(objective.batch)), members_at_once(objective.problem.size)):
        yield chunk, solver.fit(chunk), None


def _by_newton(objective: Objective, errors: bool) -> Solutions:
    maxima = maximise(objective, values=not errors)
    optimum = maxima.optimum
    # Limits and exact fits show only in the information, so only the others may go without it.
    needs_information = optimum.drifting | ~optimum.converged | maxima.on_edge
    needs_information |= errors or objective.problem.estimates_dispersion
    done = np.flatnonzero(~needs_information)
    if len(done):
        fits = Fits(
            masks=objective.batch.masks[done],
            coefficients=optimum.x[done],
            variances=np.full(optimum.x[done].shape, np.nan),
            loglik=optimum.value[done],
            endings=np.full(len(done), Ending.CONVERGED),
        )
        yield done, fits, None
    for chunk in chunks(np.flatnonzero(needs_information), members_at_once(objective.problem.size)):
        yield chunk, *conclude(objective, maxima, chunk)
