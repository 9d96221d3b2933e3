"""Smooths whose means may lie on the edge of the link's range, where REML has no mode to expand about."""

from dataclasses import replace

import numpy as np

from glmflow.arrays import Array, Mask
from glmflow.engine.barrier import HEIGHTS, barred, can_reach_edge
from glmflow.engine.fits import Ending, Fits
from glmflow.engine.gam.conclusion import conclude_smooth
from glmflow.engine.gam.penalised import PenalisedSurface, penalised_surface
from glmflow.engine.gam.start import prepare
from glmflow.engine.newton import ascend_in_range

HEIGHT = 0.01  # of the barrier behind which the smoothness is chosen
PATIENCE, LIVES = 40, 4


def fit_in_range(surface: PenalisedSurface, shapes: Array, separated: Mask) -> Fits:
    """The arguments are those of `prepare`. A fit that stays inside the range owes nothing to the barrier."""
    assert surface.batch.start is not None
    if not can_reach_edge(surface, surface.batch.start).any():
        return _fit(surface, shapes, separated)
    fits, on_edge = _fit_behind_barrier(surface, shapes, separated)
    if len(inside := np.flatnonzero(~on_edge)):
        own = penalised_surface(surface.problem, surface.batch.take(inside))
        criterion = prepare(own, shapes, separated[inside])
        # A search that keeps meeting the edge would crawl along it, and the barrier's fit is at hand.
        criterion.patience, criterion.lives[fits.usable[inside]] = PATIENCE, LIVES
        free = conclude_smooth(criterion, criterion.maximise())
        better = (free.endings != Ending.NOT_CONVERGED) | ~fits.usable[inside]
        fits.put(inside[better], free.take(better))
    return fits


def _fit(surface: PenalisedSurface, shapes: Array, separated: Mask) -> Fits:
    criterion = prepare(surface, shapes, separated)
    return conclude_smooth(criterion, criterion.maximise())


def _fit_behind_barrier(surface: PenalisedSurface, shapes: Array, separated: Mask) -> tuple[Fits, Mask]:
    """The barrier is taken down once the smoothness is chosen, so `loglik` is that of the data alone."""
    guarded = PenalisedSurface(replace(surface.problem, likelihood=barred(surface, HEIGHT)), surface.batch)
    fits, everyone = _fit(guarded, shapes, separated), np.arange(len(separated))
    released = PenalisedSurface(surface.problem, guarded.batch)
    released.precisions = guarded.precisions
    summit, on_edge = ascend_in_range(released, fits.coefficients, everyone, HEIGHTS[1:])
    fits.coefficients[:], fits.loglik[:] = summit.x, released.bare_sums(summit.x, everyone).value
    fits.endings[fits.usable & ~summit.converged] = Ending.NOT_CONVERGED
    fits.endings[fits.endings < Ending.EDGE] = Ending.EDGE
    return fits, on_edge & fits.usable
