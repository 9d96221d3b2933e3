"""The engine's one call: fit a batch of models by maximum likelihood."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from glmflow.arrays import Array, Index, chunks
from glmflow.engine.basis import working_basis
from glmflow.engine.conclude import conclude
from glmflow.engine.fits import Ending, Fits
from glmflow.engine.groups import groups, screen, screen_rows
from glmflow.engine.least_squares import LeastSquares, is_linear
from glmflow.engine.newton import MEMBERS_AT_ONCE, maximise
from glmflow.engine.objective import Objective
from glmflow.engine.problem import Batch, Problem

Solutions = Iterator[tuple[Index, Fits, Array | None]]  # members, their fits, and their limits


def fit(problem: Problem, batch: Batch, *, roots: bool = False, errors: bool = True) -> Fits:
    """Never raises for a model that cannot be fitted: its ending says why.

    `roots` keeps the covariances. Without `errors`, variances may be NaN, which saves a pass over the rows.
    """
    keep_freed_memory()
    fits = Fits.blank(len(batch), problem.size, roots)
    with np.errstate(all="ignore"):  # a trial step may leave the link's range, and is then refused
        masks, delicate = screen(problem, batch.masks)
        batch = replace(batch, masks=masks, held=None if batch.held is None else batch.fixed_values())
        for members, orthogonal in groups(problem, batch, delicate):
            group = batch.take(members)
            basis = working_basis(problem, group, orthogonal)
            surface = Objective(basis.problem, basis.enter(group))
            surface.batch = screen_rows(surface)
            solutions = _least_squares(surface) if is_linear(problem) else _newton(surface, errors or roots)
            for chunk, found, limits in solutions:
                fits.put(members[chunk], basis.leave(found, limits, problem.size, roots))
    return fits


def _least_squares(surface: Objective) -> Solutions:
    solver = LeastSquares(surface)
    for chunk in chunks(np.arange(len(surface.batch)), MEMBERS_AT_ONCE):
        yield chunk, solver.fit(chunk), None


def _newton(surface: Objective, errors: bool) -> Solutions:
    maxima = maximise(surface)
    summit = maxima.summit
    # Limits and exact fits show only in the information.
    settled = (
        summit.converged
        & ~summit.drifting
        & ~maxima.on_edge
        & (not errors and not surface.problem.estimates_dispersion)
    )
    if settled.any():
        x, endings = summit.x[settled], np.full(settled.sum(), Ending.CONVERGED)
        yield (
            np.flatnonzero(settled),
            Fits(surface.batch.masks[settled], x, x * np.nan, summit.value[settled], endings),
            None,
        )
    for chunk in chunks(np.flatnonzero(~settled), MEMBERS_AT_ONCE):
        yield chunk, *conclude(surface, maxima, chunk)


@cache
def keep_freed_memory() -> None:
    """glibc returns freed arrays to the system until it has seen a large one, which doubles fitting time."""
    np.empty(30 * 2**20, np.uint8)
