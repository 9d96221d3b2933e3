"""Fit a batch of models with a nonlinear mean."""

from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from glmflow.arrays import Array, Index, some_rows
from glmflow.engine.aliasing import drop_aliased, drop_unidentified
from glmflow.engine.fits import Ending, Fits
from glmflow.engine.glm import fit_glm
from glmflow.engine.memory import keep_freed_memory
from glmflow.engine.model_matrix import ModelMatrix
from glmflow.engine.nonlinear.conclude import SETTLED, coefficient_sizes, conclude
from glmflow.engine.nonlinear.curve_search import SAME_MINIMUM
from glmflow.engine.nonlinear.marquardt import Search, levenberg_marquardt
from glmflow.engine.nonlinear.objective import (
    LONGEST_OWN_STEP,
    NonlinearObjective,
    by_parameter,
    linear_coefficients,
    own_units,
)
from glmflow.engine.nonlinear.starts import starting_guesses
from glmflow.engine.objective import Evaluate, Objective
from glmflow.engine.problem import Batch, Predictor, Problem
from glmflow.engine.starts import guesses, nearest_coefficients, off_boundaries

TOLERANCE = 2e-10  # of the log-likelihood, for each row. Scoring converges only linearly, so it is fine
SCORING_STEPS = 80
NEWTON_STEPS = 40
STALLED = 1e-3  # a ridge that rises by less in all of those steps has reached its height
SHORT_STEP = 0.25  # of a coefficient's size at the start
SHORT_STEPS = 15
SCOUTED_ROWS = 2000  # of a table with twice as many, these choose among the starts

_guesses: WeakKeyDictionary[Problem, list[Array]] = WeakKeyDictionary()  # every refit shares them


def fit_nonlinear(problem: Problem, batch: Batch, *, roots: bool = False) -> Fits:
    """As `engine.fit.fit`. Variances cost nothing here, so they are always given."""
    keep_freed_memory()
    with np.errstate(all="ignore"):  # a trial step may leave the mean's range, and is then refused
        batch = _identified(problem, batch)
        if problem.integrates_effects:
            from glmflow.engine.nonlinear.mixed import fit_mixed

            fits = fit_mixed(problem, batch, _fit_fixed)
        else:
            fits = _fit_fixed(problem, batch)
    return fits if roots else replace(fits, roots=None, limits=None)


def _identified(problem: Problem, batch: Batch) -> Batch:
    """Without the columns that are aliased within a parameter's own formula, on each member's rows."""
    parts = by_parameter(problem)
    batch = replace(batch, masks=drop_aliased(parts, batch.masks)[0], held=batch.fixed_values())
    return drop_unidentified(Objective(parts, batch))


def _fit_fixed(problem: Problem, batch: Batch) -> Fits:
    """From the batch's start, and from every guess for the members that find no plain maximum there."""
    start = _scouted(problem, batch) if batch.start is None else batch.start
    if start is None:
        return _from_guesses(problem, batch)
    fits = _from_start(problem, batch, off_boundaries(problem, batch, start, guesses(problem, batch)[0]))
    if len(doubtful := _doubtful(problem, fits)):
        _keep_better(fits, doubtful, _from_guesses(problem, batch.take(doubtful)))
    return fits


def _doubtful(problem: Problem, fits: Fits) -> Index:
    """The members that have found no plain maximum."""
    is_open = np.isinf(fits.variances[:, problem.mean.slots]).any(axis=1)
    return np.flatnonzero(is_open | (fits.endings > Ending.BOUNDARY))


def _scouted(problem: Problem, batch: Batch) -> Array | None:
    """For a long table, the estimates from some of its rows."""
    if len(problem.y) < 2 * SCOUTED_ROWS or batch.weights is not None or batch.responses is not None:
        return None
    some = problem.take(some_rows(len(problem.y), SCOUTED_ROWS, np.random.default_rng(0)))
    return _from_guesses(some, _identified(some, batch)).coefficients


def _from_guesses(problem: Problem, batch: Batch) -> Fits:
    if problem not in _guesses:
        _guesses[problem] = starting_guesses(problem)
    everyone = np.arange(len(batch))
    fits = Fits.blank(len(batch), problem.size, roots=True)
    fits.masks[:] = batch.masks
    starts = [_coefficients_for(problem, batch, phi) for phi in _guesses[problem]]
    if starts:
        found = _from_start(problem, batch.take(np.tile(everyone, len(starts))), np.concatenate(starts))
        for k in range(len(starts)):
            _keep_better(fits, everyone, found.take(everyone + k * len(batch)))
        if len(doubtful := _doubtful(problem, fits)):
            _try_short_steps(problem, batch, starts[0], fits, doubtful)
    return fits


def _try_short_steps(problem: Problem, batch: Batch, start: Array, fits: Fits, members: Index) -> None:
    """Improve `fits` in place. A full step can leap over a pole, onto a ridge that is far from the best."""
    own, linear = batch.take(members), linear_coefficients(problem)
    sizes = coefficient_sizes(problem, start[members]).max(axis=0)
    longest = np.where(linear | (sizes == 0), np.inf, SHORT_STEP * sizes)
    found = levenberg_marquardt(
        NonlinearObjective(problem, own).scoring,
        start[members],
        own.masks,
        linear=linear,
        tolerance=STALLED,
        most_steps=SHORT_STEPS,
        longest=np.minimum(longest, LONGEST_OWN_STEP * own_units(problem)),
    )
    ahead = np.flatnonzero(found.value > np.nan_to_num(fits.loglik[members], nan=-np.inf) + SAME_MINIMUM)
    if len(ahead):
        _keep_better(fits, members[ahead], _from_start(problem, own.take(ahead), found.x[ahead]))


def _keep_better(fits: Fits, members: Index, other: Fits) -> None:
    """The first of equal maxima stays. Even an unsettled search shows that a lower one is not the highest."""
    old, new = (np.nan_to_num(own, nan=-np.inf) for own in (fits.loglik[members], other.loglik))
    is_sounder = (new > old - SAME_MINIMUM) & (other.endings < fits.endings[members])
    better = (new > old + SAME_MINIMUM) | is_sounder | (other.endings == Ending.EXACT)
    fits.put(members[better], other.take(better))


def _coefficients_for(problem: Problem, batch: Batch, phi: Array) -> Array:
    """Those nearest to the parameters `phi`, with the family's own at their best for that mean."""
    own_guesses = guesses(problem, batch)[0][1:]
    x = nearest_coefficients(by_parameter(problem), batch, [np.zeros(1), *phi, *own_guesses])
    own = slice(problem.mean.slots.stop, None)
    eta = problem.mean.at(x[0])
    if batch.masks[:, own].any() and np.isfinite(eta).all():
        offset = Predictor(ModelMatrix(np.zeros((0, len(eta)))), offset=eta)
        others = (replace(one, first=one.first - own.start) for one in problem.predictors[1:])
        first = replace(batch.take(slice(1)), masks=batch.masks[:1, own], held=x[:1, own], start=None)
        found = fit_glm(replace(problem, predictors=(offset, *others)), first, errors=False)
        if found.usable[0]:
            x[:, own] = np.where(batch.masks[:, own], found.coefficients, x[:, own])
    return off_boundaries(problem, batch, x, [np.zeros(1), *own_guesses])


def _from_start(problem: Problem, batch: Batch, start: Array) -> Fits:
    """By Fisher scoring, and then with the exact Hessian where large residuals make that too slow.

    The expected information grows without bound at the edge of the mean's range, so scoring slides along it.
    """
    objective = NonlinearObjective(problem, batch)

    def search(evaluate: Evaluate, x: Array, members: Index, most_steps: int) -> Search:
        return levenberg_marquardt(
            lambda x, running: evaluate(x, members[running]),
            x,
            batch.masks[members],
            linear=linear_coefficients(problem),
            tolerance=min(TOLERANCE * len(problem.y), SETTLED) * objective.parts.scale,
            most_steps=most_steps,
            longest=LONGEST_OWN_STEP * own_units(problem),
        )

    found = search(objective.scoring, start, np.arange(len(batch)), SCORING_STEPS)
    slow = np.flatnonzero(np.isfinite(found.value) & (found.decrement > SETTLED))
    if len(slow):
        again = search(objective.exact, found.x[slow], slow, NEWTON_STEPS)
        information = objective.scoring(again.x, slow).negative_hessian
        stopped = again.stopped | (again.value - found.value[slow] < STALLED)
        found.put(slow, again._replace(negative_hessian=information, stopped=stopped))
    return conclude(objective, found)
