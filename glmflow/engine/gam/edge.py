"""Smooths whose means may lie on the edge of the link's range, where REML has no mode to expand about."""

from dataclasses import replace

import numpy as np

from glmflow.arrays import Array, Mask
from glmflow.engine.barrier import HEIGHTS, barred, can_reach_edge
from glmflow.engine.fits import Ending, Fits
from glmflow.engine.gam.conclusion import conclude_smooth
from glmflow.engine.gam.penalised import PenalisedObjective, penalised_objective
from glmflow.engine.gam.start import prepare
from glmflow.engine.maximum import ascend_in_range

HEIGHT = 0.01  # of the barrier behind which the smoothness is chosen
PATIENCE, LIVES = 40, 4


def fit_in_range(objective: PenalisedObjective, shapes: Array, separated: Mask) -> Fits:
    """The arguments are those of `prepare`. A fit that stays inside the range owes nothing to the barrier."""
    assert objective.batch.start is not None
    if not can_reach_edge(objective, objective.batch.start).any():
        return _fit(objective, shapes, separated)
    fits, on_edge = _fit_behind_barrier(objective, shapes, separated)
    if len(inside := np.flatnonzero(~on_edge)):
        own = penalised_objective(objective.problem, objective.batch.take(inside))
        criterion = prepare(own, shapes, separated[inside])
        # A search that keeps meeting the edge would crawl along it, and the barrier's fit is at hand.
        criterion.patience, criterion.lives[fits.usable[inside]] = PATIENCE, LIVES
        free = conclude_smooth(criterion, criterion.maximise())
        better = (free.endings != Ending.NOT_CONVERGED) | ~fits.usable[inside]
        fits.put(inside[better], free.take(better))
    return fits


def _fit(objective: PenalisedObjective, shapes: Array, separated: Mask) -> Fits:
    criterion = prepare(objective, shapes, separated)
    return conclude_smooth(criterion, criterion.maximise())


def _fit_behind_barrier(objective: PenalisedObjective, shapes: Array, separated: Mask) -> tuple[Fits, Mask]:
    """The barrier is taken down once the smoothness is chosen, so `loglik` is that of the data alone."""
    guarded = PenalisedObjective(
        replace(objective.problem, likelihood=barred(objective, HEIGHT)), objective.batch
    )
    fits, everyone = _fit(guarded, shapes, separated), np.arange(len(separated))
    released = PenalisedObjective(objective.problem, guarded.batch)
    released.precisions = guarded.precisions
    optimum, on_edge = ascend_in_range(released, fits.coefficients, everyone, HEIGHTS[1:])
    fits.coefficients[:], fits.loglik[:] = optimum.x, released.bare_sums(optimum.x, everyone).value
    fits.endings[fits.usable & ~optimum.converged] = Ending.NOT_CONVERGED
    fits.endings[fits.endings < Ending.EDGE] = Ending.EDGE
    return fits, on_edge & fits.usable
