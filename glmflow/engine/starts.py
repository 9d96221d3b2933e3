"""Where each member of a batch begins its search."""

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.linalg import inverse_root, solve
from glmflow.engine.problem import Batch, Problem

OWN_RANGE = 4  # an own parameter that starts further than this from its usual start may never come back
RUN_AWAY = 10  # a coefficient in working columns that is past this is on its way to infinity


def guesses(problem: Problem, batch: Batch) -> list[list[Array]]:
    """The likelihood's guesses at each predictor, for the responses of these members."""
    y = problem.y if batch.responses is None else problem.y.with_values(batch.responses)
    return problem.likelihood.starts(y)


def nearest_coefficients(problem: Problem, batch: Batch, guess: list[Array]) -> Array:
    """(members, coefficients): those whose predictors come closest to `guess`, by least squares."""
    x = batch.fixed_values()
    for k, predictor in enumerate(problem.predictors):
        slots = predictor.first + np.flatnonzero((batch.masks | (x != 0))[:, predictor.slots].any(axis=0))
        is_whole = len(slots) == len(predictor.columns)
        columns = predictor.columns if is_whole else predictor.columns.only(slots - predictor.first)
        masks = batch.masks[:, slots]
        target = guess[k] - (0 if predictor.offset is None else predictor.offset)
        if predictor.constant and len(columns):
            x[:, slots] += masks * target.mean(axis=-1, keepdims=True)
            continue
        weights = np.ones(len(problem.y))
        if k == 0 and problem.plain and guess[0].shape == (len(problem.y),):
            # As `glm` starts: each row's guess counts by its information.
            weights *= -problem.likelihood.expected(problem.y, *guess).second[0, 0]
        gram = columns.gram(weights)
        overlap = columns.transposed_times(np.atleast_2d(target * weights)) - x[:, slots] @ gram
        x[:, slots] += solve(inverse_root(gram[None], masks)[0], overlap)
    return x


def largest_mask(problem: Problem) -> Mask:
    """(1, coefficients): every column that is not aliased."""
    matrices = [predictor.columns for predictor in problem.predictors]
    kept = [own.drop_aliased(np.ones((1, len(own)), bool), centred=False)[0] for own in matrices]
    return np.concatenate(kept, axis=1)


def is_crowded(problem: Problem) -> bool:
    """Whether the largest model has too few rows to say much of the others."""
    return 3 * problem.size > len(problem.y)


def from_anchor(problem: Problem, batch: Batch, anchor: Array, information: Array) -> Array:
    """Each member's maximum under the quadratic approximation at the largest model's, `anchor`."""
    # An own parameter is too far from quadratic to be moved this way. An intercept's stand-ins are not.
    constant = np.zeros(problem.size, bool)
    for predictor in problem.predictors:
        constant[predictor.slots] = predictor.constant
    constant[problem.thresholds] = False
    x = np.where(batch.masks, anchor, batch.fixed_values())
    gradient = (anchor - x) @ information
    return x + solve(inverse_root(information[None], batch.masks & ~constant)[0], gradient)


def off_boundaries(problem: Problem, batch: Batch, start: Array, guess: list[Array]) -> Array:
    """`start`, with any own parameter that sits at a limit brought back to where the likelihood slopes."""
    start = np.where(batch.masks, start, batch.fixed_values())
    for k, predictor in enumerate(problem.predictors):
        if predictor.constant and problem.has_own_limits:
            values = start[:, predictor.slots]
            inside = np.clip(values, guess[k] - OWN_RANGE, guess[k] + OWN_RANGE)
            start[:, predictor.slots] = np.where(batch.masks[:, predictor.slots], inside, values)
    return start


def inside_range(problem: Problem, batch: Batch, start: Array, members: Index) -> Array:
    """`start`, with the mean's coefficients chosen to keep every row well inside the link's range."""
    from scipy.optimize import linprog

    mean, side = problem.mean, problem.likelihood.side
    start = start.copy()
    for x, member in zip(start, members, strict=True):
        free = np.flatnonzero(batch.masks[member, mean.slots])
        x[free] = 0
        rows = slice(None) if batch.weights is None else batch.weights[member] > 0
        columns = mean.columns.values[free][:, rows]
        rest = mean.at(x)[rows]
        unit = problem.likelihood.unit(problem.y)
        # Maximise the least distance from the edge, up to one unit.
        found = linprog(
            np.r_[np.zeros(len(free)), -1],
            A_ub=np.c_[-side * columns.T / unit, np.ones(len(rest))],
            b_ub=side * rest / unit,
            bounds=[(None, None)] * len(free) + [(None, 1)],
        )
        if found.success:
            x[free] = found.x[:-1]
    return start
