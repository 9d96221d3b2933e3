"""The engine's one call: fit a batch of models by maximum likelihood."""

from dataclasses import replace
from functools import cache

import numpy as np

from glmflow.engine.basis import working_basis
from glmflow.engine.conclude import conclude
from glmflow.engine.fits import Fits
from glmflow.engine.groups import groups, screen, screen_rows
from glmflow.engine.least_squares import LeastSquares, is_linear
from glmflow.engine.newton import MEMBERS_AT_ONCE, maximise
from glmflow.engine.problem import Batch, Problem
from glmflow.engine.surface import Surface


def fit(problem: Problem, batch: Batch, *, roots: bool = False) -> Fits:
    """Never raises for a model that cannot be fitted: its ending says why. `roots` keeps the covariances."""
    keep_freed_memory()
    fits = Fits.blank(len(batch), problem.size, roots)
    with np.errstate(all="ignore"):  # a trial step may leave the link's range, and is then refused
        masks, delicate = screen(problem, batch.masks)
        batch = replace(batch, masks=masks, held=None if batch.held is None else batch.fixed_values())
        linear = is_linear(problem)
        for members, orthogonal in groups(problem, batch, delicate):
            group = batch.take(members)
            basis = working_basis(problem, group, orthogonal)
            surface = Surface(basis.problem, basis.enter(group))
            surface.batch = screen_rows(surface)
            solver = LeastSquares(surface) if linear else maximise(surface)
            for first in range(0, len(members), MEMBERS_AT_ONCE):
                chunk = np.arange(first, min(first + MEMBERS_AT_ONCE, len(members)))
                if isinstance(solver, LeastSquares):
                    found, limits = solver.fit(chunk), None
                else:
                    found, limits = conclude(surface, solver, chunk)
                fits.put(members[chunk], basis.leave(found, limits, problem.size, roots))
    return fits


@cache
def keep_freed_memory() -> None:
    """glibc returns freed arrays to the system until it has seen a large one, which doubles fitting time."""
    np.empty(30 * 2**20, np.uint8)
