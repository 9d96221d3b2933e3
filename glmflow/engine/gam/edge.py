"""Smooths whose means may lie on the edge of the link's range, where REML has no mode to expand about."""

from dataclasses import replace

import numpy as np

from glmflow.arrays import Array, Mask
from glmflow.engine.barrier import BARRIER_WEIGHTS, can_reach_edge, follow_central_path, with_barrier
from glmflow.engine.fits import Ending, Fits
from glmflow.engine.gam.conclude import conclude_smooth
from glmflow.engine.gam.many_rows import fit_many_rows, has_many_rows
from glmflow.engine.gam.penalised import PenalisedObjective, penalised_objective
from glmflow.engine.gam.search import maximise_reml
from glmflow.engine.gam.start import starting_reml

SEARCH_WEIGHT = 0.01  # of the barrier behind which the smoothness is chosen
# When a search without the barrier gives up. More would only crawl further along the edge.
MAX_EVALUATIONS = 40  # for one mode
MAX_FAILURES = 4  # modes not found


def fit_in_range(objective: PenalisedObjective, shapes: Array, separated: Mask) -> Fits:
    """Takes what `starting_reml` does. A fit that stays inside the range owes nothing to the barrier."""
    assert objective.batch.start is not None
    if not can_reach_edge(objective, objective.batch.start).any():
        return _fit(objective, shapes, separated)
    fits, on_edge = _fit_behind_barrier(objective, shapes, separated)
    if len(inside := np.flatnonzero(~on_edge)):
        own = penalised_objective(objective.problem, objective.batch.take(inside))
        reml = starting_reml(own, shapes, separated[inside])
        # A search that keeps meeting the edge would crawl along it, and the barrier's fit is at hand.
        reml.max_evaluations = MAX_EVALUATIONS
        reml.failures_left[fits.usable[inside]] = MAX_FAILURES
        free = conclude_smooth(reml, maximise_reml(reml))
        better = (free.endings != Ending.NOT_CONVERGED) | ~fits.usable[inside]
        fits.put(inside[better], free.take(better))
    return fits


def _fit(objective: PenalisedObjective, shapes: Array, separated: Mask) -> Fits:
    if has_many_rows(objective, separated) and (fits := fit_many_rows(objective, shapes)) is not None:
        return fits
    reml = starting_reml(objective, shapes, separated)
    return conclude_smooth(reml, maximise_reml(reml))


def _fit_behind_barrier(objective: PenalisedObjective, shapes: Array, separated: Mask) -> tuple[Fits, Mask]:
    """The barrier is taken down once the smoothness is chosen, so `loglik` is that of the data alone."""
    guarded = PenalisedObjective(
        replace(objective.problem, likelihood=with_barrier(objective, SEARCH_WEIGHT)), objective.batch
    )
    fits = _fit(guarded, shapes, separated)
    everyone = np.arange(len(separated))
    released = PenalisedObjective(objective.problem, guarded.batch)
    released.precisions = guarded.precisions
    optimum, on_edge = follow_central_path(released, fits.coefficients, everyone, BARRIER_WEIGHTS[1:])
    fits.coefficients[:] = optimum.x
    fits.loglik[:] = released.unpenalised(optimum.x, everyone).value
    fits.endings[fits.usable & ~optimum.converged] = Ending.NOT_CONVERGED
    fits.endings[fits.endings < Ending.EDGE] = Ending.EDGE
    return fits, on_edge & fits.usable
