"""Starting values for a nonlinear mean, from searches on a few points that stand for the rows."""

from collections.abc import Hashable, Sequence

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.engine.model_matrix import ModelMatrix
from glmflow.engine.nonlinear.curve_search import SAME_MINIMUM, CurveSearch, Points
from glmflow.engine.nonlinear.objective import mean_of
from glmflow.engine.problem import Problem

POINTS = 128  # that stand for all the rows; more would slow every round, and change no start by much
POINTS_IN_A_CELL = 64
MOST_CELLS = 50
MOST_GUESSES = 4
WORST_GUESS = 3  # times the least sum of squares: the whole model may still prefer such a minimum
MOST_REMEMBERED = 64

_SEARCHED: dict[Hashable, Array] = {}  # by all that a search's result follows from


def starting_guesses(problem: Problem) -> list[Array]:
    """Values of the parameters, as (parameters, 1 or rows), the likeliest first. Empty if none has a mean.

    All but the last are common to every row. Where the nonlinear parameters differ among a few cells of rows,
    the last gives each cell its own.
    """
    mean = mean_of(problem)
    phi = _common_guesses(problem)
    guesses = [own[:, None] for own in phi]
    cells = _cells(problem)
    rows = [np.flatnonzero(cells == cell) for cell in range(cells.max() + 1)]
    if len(phi) and len(rows) > 1 and min(map(len, rows)) > len(mean.widths):
        apart = CurveSearch(problem, _points(problem, rows, POINTS_IN_A_CELL)).search_near(phi[0])
        # A cell whose own curve is wild must not spoil the parameters that all cells share.
        is_shared = np.array([parameter.constant for parameter in mean.parameters])
        guesses.append(np.where(is_shared, np.median(apart, axis=0), apart)[cells].T)
    return guesses


def _common_guesses(problem: Problem) -> Array:
    """(guesses, parameters). Candidates that differ only in their parameters' formulas share the search."""
    mean = mean_of(problem)
    points = _points(problem, [np.arange(len(problem.y))], POINTS)
    function = mean.function
    about = function.operations, function.constants, function.result, function.positive, function.roles
    key = about, mean.scale, *(np.array(own).tobytes() for own in (mean.start, *points))
    if key not in _SEARCHED:
        search = CurveSearch(problem, points)
        minima = search.search()
        if len(_SEARCHED) >= MOST_REMEMBERED:
            _SEARCHED.clear()
        _SEARCHED[key] = _distinct(minima.phi[0], minima.value[0], search.counts[0] / 2 * np.log(WORST_GUESS))
    return _SEARCHED[key]


def _distinct(phi: Array, value: Array, reach: float) -> Array:
    """Of equally good minima, such as a width's two signs, the one with the fewest negatives comes first."""
    kept = np.isfinite(value) & (value > value.max() - reach)
    phi, value = phi[kept], value[kept]
    behind = np.where(value > value.max(initial=-np.inf) - SAME_MINIMUM, 0, -value + value.max(initial=0) + 1)
    found: list[Array] = []
    for own in phi[np.lexsort((*phi.T[::-1], np.sum(phi < 0, axis=1), behind))]:
        if not any(np.allclose(own, other, rtol=0.05, atol=0) for other in found):
            found.append(own)
    return np.array(found[:MOST_GUESSES])


def _cells(problem: Problem) -> Index:
    """Rows that share their nonlinear parameters, by the columns that take two values, as factors' do."""
    mean = mean_of(problem)
    codes = np.zeros(len(problem.y), np.intp)
    for j, parameter in enumerate(mean.parameters):
        matrix: ModelMatrix = parameter.columns
        for column, (low, high) in zip(matrix.values, matrix.extremes.T, strict=True):
            if j not in mean.function.linear and low < high and ((column == low) | (column == high)).all():
                codes = 2 * codes + (column == high)
                codes = (np.cumsum(np.bincount(codes) > 0) - 1)[codes]
            if codes.max() >= MOST_CELLS:
                return np.zeros_like(codes)
    return codes


def _points(problem: Problem, cells: Sequence[Index], most: int) -> Points:
    """Along a lone input, runs of rows are averaged. With several inputs, rows are taken at even steps."""
    inputs = mean_of(problem).inputs
    target, weights = _target(problem)
    count = min(most, max(map(len, cells)))
    points = np.zeros((len(inputs) + 2, len(cells), count))
    for cell, rows in enumerate(cells):
        rows = rows[np.argsort(inputs[0, rows], kind="stable")]
        # The first and the last row stay as they are, since the mean must be in range there too.
        firsts = np.r_[0, np.linspace(1, len(rows) - 1, min(count, len(rows)) - 1).round().astype(np.intp)]
        own = np.vstack([inputs[:, rows], target[rows], weights[rows]])
        if len(inputs) > 1 or len(rows) <= count:
            own = own[:, firsts]
        else:
            totals = np.add.reduceat(own[-1], firsts)
            own = np.vstack([np.add.reduceat(own[:-1] * own[-1], firsts, axis=1) / totals, totals])
        points[:-1, cell] = own[:-1, -1:]
        points[:, cell, : len(firsts)] = own
    return Points(points[:-2], points[-2], points[-1])


def _target(problem: Problem) -> tuple[Array, Array]:
    """Each row's rough mean, and a weight that is roughly its precision."""
    y = problem.y
    family = problem.likelihood.family
    target = np.exp(family.rough_means(y)) if family.models_logarithm else family.rough_means(y)
    weights = np.ones(len(y)) * y.times_precision(np.asarray(y.size))
    if problem.weights is not None:
        weights = weights * np.maximum(problem.weights, 1e-9 * problem.weights.max())
    if mean_of(problem).scale == "log":
        is_density = family.support.measure == "density"
        weights /= (target + np.median(target) / 20) ** 2 if is_density else target + target.mean()
    return target, weights
