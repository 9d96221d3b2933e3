"""The integrals that lead from a linear predictor to E[y]: over random effects, and through a transform.

All use the trapezoidal rule, which for smooth integrands converges geometrically (Trefethen & Weideman 2014,
SIAM Review 56, 385-458), and unlike Gauss-Hermite's keeps its accuracy for a logistic with a large sd.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from glmflow.arrays import Array, slices
from glmflow.families.base import Family
from glmflow.families.response import Response
from glmflow.language.curves import Branch

COARSEST_STEP = 0.7  # in sds; it is halved until it is also about this in the predictor's own unit
MOST_HALVINGS = 3
REACH = 7  # sds, and one more for each halving, since a rising integrand moves the mass outwards
CELLS_AT_ONCE = 2**18
SCATTER_NODES = np.linspace(-5, 5, 61)  # their sinh reaches 74 sds
NEGLIGIBLE_TAIL = 1e-6
CELLS_WORTH_A_SERIES = 2000
DEGREES = (32, 10)  # of the series, in the centre and in the variance
SERIES_TOLERANCE = 1e-6  # of its last terms, as a share of the values' range


@cache
def _normal_rule(halvings: int) -> tuple[Array, Array]:
    step = COARSEST_STEP / 2**halvings
    count = int((REACH + halvings) / step)
    nodes = step * np.arange(-count, count + 1.0)
    weights = np.exp(-(nodes**2) / 2)
    return nodes, weights / weights.sum()


def normal_mean(function: Callable[[Array], Array], centre: Array, variance: Array, unit: float = 1) -> Array:
    """E[function(u)] for normal u. `function` keeps a first axis, and bends little within a `unit` of u."""
    centre, sd = np.broadcast_arrays(centre, np.sqrt(variance))
    if not sd.any():
        return function(centre)
    largest = np.max(sd / unit, where=np.isfinite(sd), initial=1)
    nodes, weights = _normal_rule(min(int(np.ceil(np.log2(largest))), MOST_HALVINGS))
    total = np.zeros(())
    for run in slices(len(nodes), CELLS_AT_ONCE // max(centre.size, 1)):
        values = function(centre + np.multiply.outer(nodes[run], sd))
        total = total + np.tensordot(weights[run], values, 1)
    return total


def tabulated(function: Callable[[Array, Array], Array], centre: Array, variance: Array) -> Array:
    """`function(centre, variance)`, cell by cell, where it is smooth and each cell costs an integral.

    Many cells, as of a dredge or a posterior, are read from its Chebyshev series, if that converges.
    """
    centre, variance = np.broadcast_arrays(centre, variance)
    is_known = np.isfinite(centre + variance)
    if is_known.sum() < CELLS_WORTH_A_SERIES:
        return function(centre, variance)
    axes = [centre[is_known], variance[is_known]]
    middles = [(axis.max() + axis.min()) / 2 for axis in axes]
    reaches = [np.ptp(axis) / 2 for axis in axes]
    points = [chebpts1(degree + 1) for degree in DEGREES]
    table = function(
        *np.meshgrid(*(m + r * p for m, r, p in zip(middles, reaches, points, strict=True)), indexing="ij")
    )
    first, second = (np.linalg.inv(chebvander(p, len(p) - 1)) for p in points)
    series = first @ table @ second.T
    if not max(np.abs(series[-2:]).max(), np.abs(series[:, -2:]).max()) <= SERIES_TOLERANCE * np.ptp(table):
        return function(centre, variance)
    u, v = ((axis - m) / (r or 1) for axis, m, r in zip(axes, middles, reaches, strict=True))
    values = np.full(centre.shape, np.nan)
    values[is_known] = np.concatenate(
        [
            np.einsum(
                "ij,ij->j", series.T @ chebvander(u[run], DEGREES[0]).T, chebvander(v[run], DEGREES[1]).T
            )
            for run in slices(len(u), CELLS_AT_ONCE // DEGREES[0])
        ]
    )
    return values


def untransformed_mean(family: Family, transform: Branch, precision: Array | None, *s: Array) -> Array:
    """E[y] where transform(y) has the density of `family`. NaN where its tails leave that unsettled."""
    blank = Response(np.zeros(1), precision=precision)
    mean = family.mean(*s)
    sd = np.sqrt(family.variance(blank, *s))
    total = mass = tails = np.zeros(1)
    for node in SCATTER_NODES:
        values, spacing = _within_support(family, mean, sd * np.sinh(node))
        weight = np.exp(family.loglik(blank.with_values(values), *s)) * spacing * np.cosh(node)
        weight = np.where(np.isfinite(weight), weight, 0)
        term = np.where(weight > 0, weight * transform.solve(values), 0)
        total = total + term
        mass = mass + weight
        if abs(node) == SCATTER_NODES[-1]:
            tails = tails + np.abs(term)
    return np.where(np.isfinite(total) & (tails <= NEGLIGIBLE_TAIL * np.abs(total)), total / mass, np.nan)


def _within_support(family: Family, mean: Array, shift: Array) -> tuple[Array, Array]:
    """`mean + shift`, but stepping on a scale that cannot leave the support; and its slope by `shift`."""
    if family.support.has_negatives:
        return mean + shift, np.ones(1)
    if family.mean_bounds is None:
        values = mean * np.exp(shift / mean)
        return values, values / mean
    slope = mean * (1 - mean)
    values = 1 / (1 + (1 / mean - 1) * np.exp(-shift / slope))
    return values, values * (1 - values) / slope
