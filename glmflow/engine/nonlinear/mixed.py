"""Fit a nonlinear mean whose parameters vary among the levels of one factor."""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

import numpy as np

from glmflow.arrays import Array, Mask
from glmflow.engine.fits import Ending, Fits, Integration
from glmflow.engine.linalg import inverse_root
from glmflow.engine.nonlinear.conclude import fits_at, without_limits
from glmflow.engine.nonlinear.edge import information_inside
from glmflow.engine.nonlinear.marquardt import Search, levenberg_marquardt
from glmflow.engine.nonlinear.objective import (
    LONGEST_OWN_STEP,
    mean_of,
    own_units,
)
from glmflow.engine.nonlinear.quadrature import IntegratedLikelihood, effects_given_data
from glmflow.engine.objective import member_problem
from glmflow.engine.problem import Batch, Problem
from glmflow.engine.starts import guesses, off_boundaries

# The nodes along each effect that are tried in turn, by the number of effects.
NODES = {1: (9, 19, 41, 81), 2: (5, 9, 17, 31), 3: (5, 7, 11), 4: (4, 5, 7)}
ACCURATE = 0.05  # of the log-likelihood: more nodes are taken until the next count changes it by less
TOLERANCE = 1e-7
SETTLED = 1e-3  # the derivatives hold the nodes still, so they match the value only as well as the rule does
MOST_STEPS = 60
VANISHED = 1e-3  # of its standard error: a smaller standard deviation is zero
FIRST_SHARES = (0.5, 0.1, 0.01)  # of the scatter about the common curve, that the effects first explain


def fit_mixed(problem: Problem, batch: Batch, fit_fixed: Callable[[Problem, Batch], Fits]) -> Fits:
    """With roots. `fit_fixed` fits the model without its random effects, from which a search starts."""
    fits = []
    for member in range(len(batch)):
        own = batch.take(slice(member, member + 1))
        rows = member_problem(problem, own)
        if rows.weights is not None:
            rows = rows.take(np.flatnonzero(rows.weights))
        fits.append(_fit_member(rows, Batch(own.masks, own.held, own.start), fit_fixed))
    return Fits.join(fits)


def _fit_member(problem: Problem, batch: Batch, fit_fixed: Callable[[Problem, Batch], Fits]) -> Fits:
    """A variance of zero is always a stationary point, so a search that ends there is tried again.

    So is one that ends below the common curve, which the model holds. The last start is all but that curve.
    """
    best = None
    if batch.start is not None and batch.start[0, problem.fixed_size :].all():
        best = _maximum(
            problem, batch, off_boundaries(problem, batch, batch.start, guesses(problem, batch)[0])
        )
    common = None
    for share in FIRST_SHARES:
        is_below = best is not None and common is not None and best.loglik[0] < common.loglik[0] - ACCURATE
        is_last = share == FIRST_SHARES[-1]
        if best is not None and not is_below and (is_last or best.endings[0] == Ending.CONVERGED):
            break
        common = common or fit_fixed(replace(problem, random=()), batch.leading(problem.fixed_size))
        start = np.c_[common.coefficients, share * _explaining_scatter(problem, common.coefficients[0])[None]]
        found = _maximum(problem, batch, np.where(batch.masks, start, batch.fixed_values()))
        if best is None or (found.usable[0], found.loglik[0]) > (best.usable[0], best.loglik[0] + SETTLED):
            best = found
    assert best is not None
    return best


def _explaining_scatter(problem: Problem, x: Array) -> Array:
    """For each random effect, the sd at which it would scatter the rows as much as the family does."""
    second = problem.likelihood.expected(problem.y, *problem.etas(x)).second[0, 0]
    information = [np.mean(np.abs(second) * slope**2) for slope in mean_of(problem).effect_slopes(x)]
    return np.asarray(1 / np.sqrt(information))


def _maximum(problem: Problem, batch: Batch, start: Array) -> Fits:
    """The log-likelihood is that of a finer rule than the search's, once the two nearly agree."""
    for nodes, more in pairwise(NODES[len(problem.random)]):
        likelihood = IntegratedLikelihood(problem, nodes)
        found = levenberg_marquardt(
            likelihood,
            start,
            batch.masks,
            linear=np.zeros(problem.size, bool),
            tolerance=TOLERANCE,
            most_steps=MOST_STEPS,
            longest=LONGEST_OWN_STEP * own_units(problem),
        )
        change = np.nan_to_num(IntegratedLikelihood(problem, more).value(found.x[0]) - found.value, posinf=0)
        start = found.x
        if not found.stopped[0] or (abs(change[0]) < ACCURATE and found.decrement[0] < SETTLED):
            break
    fits = _concluded(problem, likelihood, found, batch.masks)
    if fits.usable[0] and _lacks_means(problem, fits.coefficients[0]):
        fits.endings[:] = Ending.NOT_CONVERGED
    error = np.where(np.abs(change) < ACCURATE, 0, change)
    if (fits.coefficients == 0)[batch.masks & (found.x != 0)].any():
        # On an edge the least sd puts some nodes out of range, so a variance of zero can gain much.
        gain = IntegratedLikelihood(problem, more).value(fits.coefficients[0]) - found.value
        if gain[0] > change[0] + ACCURATE:
            change, error = gain, np.zeros(1)
    integration = Integration(np.full(1, more), np.zeros(1, bool), np.zeros(1), error)
    return replace(fits, loglik=fits.loglik + change, integration=integration)


def _lacks_means(problem: Problem, x: Array) -> bool:
    """Whether a mean is out of range at its level's mode, and has a likelihood only at stray nodes."""
    if not np.isnan(problem.mean.at(x)).any():
        return False
    effects = effects_given_data(problem, x)[0][problem.random[0].codes].T
    return bool(np.isnan(problem.mean.with_effects(x, list(effects))).any())


def _concluded(problem: Problem, likelihood: IntegratedLikelihood, found: Search, masks: Mask) -> Fits:
    is_sd = np.arange(problem.size) >= problem.fixed_size
    information, on_edge = information_inside(
        problem, likelihood, found, masks & (found.decrement < SETTLED)[:, None]
    )
    std_errors = np.linalg.norm(inverse_root(information, masks)[0], axis=2)
    zeros = masks & is_sd & (np.abs(found.x) < VANISHED * std_errors)
    roots = inverse_root(information, masks & ~zeros)[0]
    unlimited = without_limits(problem, likelihood, found, roots, masks, on_edge)
    signs = np.where(is_sd & (found.x < 0), -1, 1)
    found = found._replace(x=np.where(zeros, 0, found.x * signs))
    fits = fits_at(problem, found, roots * signs[..., None], masks, unlimited, SETTLED)
    fits.endings[zeros.any(axis=1) & fits.usable] = Ending.BOUNDARY
    fits.endings[on_edge] = Ending.EDGE
    return fits
