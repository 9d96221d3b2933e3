"""The sums over all counts that the Conway-Maxwell-Poisson distribution needs, in a few dozen terms a row.

A count k has the weight exp(k log_rate - nu log k!). Where the weights change slowly from one count to the
next, the trapezoid rule on a coarser grid gives their sum to the last digit (Trefethen & Weideman 2014,
SIAM Review 56, 385-458), so the cost does not grow with the mean.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, ndtr

from glmflow.arrays import Array, Index, chunks

REACH = 36  # counts whose log weight is this far under the largest are left out
ROWS_AT_ONCE = 1024  # so that the terms stay in cache
MOST_COUNTED = 80  # past this many counts, a coarser grid is cheaper
STEPS_IN_AN_SD = 1.5  # the trapezoid rule is then out by exp(-44)

# A wide distribution is summed count by count near zero, and then in steps of log k. The one rule fades
# into the other about the count HANDOVER, smoothly enough for both.
HANDOVER = 16
LOG_STEP = 0.08
FADE = STEPS_IN_AN_SD * LOG_STEP
FADES = 7.5  # from HANDOVER to where a rule has no share left

MOST_ITERATIONS = 60
SETTLED = 5e-5  # a mean within so many standard deviations is left, by one more step, within the cube of that

EXACT_TERMS = 64  # of a CDF; the Euler-Maclaurin formula gives the rest to seven digits
GAUSS_NODES = 48


class CountGrid(NamedTuple):
    """Each is (terms, rows), or broadcasts to that. `log_shares` says how many counts a term stands for."""

    counts: Array
    log_factorials: Array
    log_shares: Array | float


class Moments(NamedTuple):
    """With D = k - mean, and R what is left of log k! by its regression on k."""

    log_rate: Array
    log_total: Array
    variance: Array
    third: Array  # E[D³]
    log_factorial: Array  # E[log k!]
    slope: Array  # of that regression
    residual_variance: Array  # E[R²]
    square_by_residual: Array  # E[D² R]
    residual_square_by_count: Array  # E[D R²]


def moments(mu: Array, nu: Array) -> Moments:
    """Of the distributions with the means `mu`, in the shape to which `mu` and `nu` broadcast."""
    shape = np.broadcast_shapes(mu.shape, nu.shape)
    mu, nu = (np.broadcast_to(x, shape).ravel() for x in (mu, nu))
    found = np.full((len(Moments._fields), len(mu)), np.nan)
    for rows, grid in _grids(mu, nu):
        found[:, rows] = _moments_on(grid, mu[rows], nu[rows])
    return Moments._make(found.reshape(len(found), *shape))


def count_range(mu: Array, nu: Array) -> tuple[Array, Array]:
    """The least and the greatest count that matter: Bernstein's bounds, or a geometric tail's."""
    spread = 2 * REACH * mu / nu
    skew = REACH / (3 * nu)
    above = np.minimum(skew + np.sqrt(skew**2 + spread), (REACH + 4) * (mu + 1))
    return np.maximum(np.floor(mu - np.sqrt(spread)) - 1, 0), np.ceil(mu + above) + 2


def _grids(mu: Array, nu: Array) -> Iterator[tuple[Index, CountGrid]]:
    """Runs of rows, each with the grid that suits it. Rows that are not finite are in none."""
    low, high = count_range(mu, nu)
    is_long = (high > MOST_COUNTED) & np.isfinite(high)
    short = np.flatnonzero(high <= MOST_COUNTED)
    for rows in chunks(short[np.argsort(high[short].astype(np.int8), kind="stable")], ROWS_AT_ONCE):
        counts = np.arange(high[rows].max() + 1)[:, None]
        yield rows, CountGrid(counts, gammaln(counts + 1), 0)
    for rows in chunks(np.flatnonzero(is_long & (low == 0)), ROWS_AT_ONCE):
        yield rows, _widening_grid(high[rows].max())
    for rows in chunks(np.flatnonzero(is_long & (low > 0)), ROWS_AT_ONCE):
        stride = np.maximum(np.floor(np.sqrt(mu[rows] / nu[rows]) / STEPS_IN_AN_SD), 1)
        terms = min(np.max((high[rows] - low[rows]) / stride), MOST_COUNTED)
        counts = low[rows] + stride * np.arange(terms + 1)[:, None]
        yield rows, CountGrid(counts, gammaln(counts + 1), np.log(stride))


def _widening_grid(high: float) -> CountGrid:
    whole = np.arange(HANDOVER * np.exp(FADES * FADE))
    steps = np.arange(-FADES * FADE, np.log(high / HANDOVER) + LOG_STEP, LOG_STEP)
    spaced = HANDOVER * np.exp(steps)
    fading = ndtr(np.log(HANDOVER / np.maximum(whole, 1)) / FADE)
    shares = np.r_[fading, ndtr(steps / FADE) * spaced * LOG_STEP]
    counts = np.r_[whole, spaced][:, None]
    return CountGrid(counts, gammaln(counts + 1), np.log(shares)[:, None])


def _moments_on(grid: CountGrid, mu: Array, nu: Array) -> Moments:
    deviations = grid.counts - mu
    log_rate, log_total, chances = _solve_rate(grid, deviations, mu, nu)
    by_count = chances * deviations
    by_square = by_count * deviations
    variance = by_square.sum(axis=0)
    log_factorial = _expect(chances, grid.log_factorials)
    residuals = grid.log_factorials - log_factorial
    slope = _expect(by_count, residuals) / variance
    residuals -= slope * deviations
    squares = residuals * residuals
    return Moments(
        log_rate=log_rate,
        log_total=log_total,
        variance=variance,
        third=_expect(by_square, deviations),
        log_factorial=log_factorial,
        slope=slope,
        residual_variance=_expect(chances, squares),
        square_by_residual=_expect(by_square, residuals),
        residual_square_by_count=_expect(by_count, squares),
    )


def _expect(weights: Array, values: Array) -> Array:
    return np.asarray(np.einsum("kr,kr->r", weights, values))


def _solve_rate(grid: CountGrid, deviations: Array, mu: Array, nu: Array) -> tuple[Array, Array, Array]:
    """The log rate whose mean is `mu`, the log of its total weight, and each term's chance.

    By Halley's method on the log of the mean, which bisects where it would leave bounds on the root.
    """
    log_mu, log_next = np.log(mu), np.log1p(mu)
    lower = np.maximum(log_mu - log_next, np.where(nu > 1, nu * log_mu, -np.inf))
    upper = np.minimum(log_mu, 0) + nu * log_next
    log_rate = log_mu + (nu - 1) * np.log(np.maximum(mu + np.maximum(1 / (1 + nu), 0.5), 1))
    log_rate = np.clip(log_rate, lower, upper)
    fixed = grid.log_shares - nu * grid.log_factorials
    squares = deviations * deviations
    is_settled = False
    for _ in range(MOST_ITERATIONS):
        weights = grid.counts * log_rate
        weights += fixed
        largest = weights.max(axis=0)
        weights -= largest
        total = np.exp(weights, out=weights).sum(axis=0)
        if is_settled:
            break
        by_count = weights * deviations
        excess = by_count.sum(axis=0) / total
        variance = _expect(by_count, deviations) / total - excess**2
        third = _expect(by_count, squares) / total - excess * (3 * variance + excess**2)
        mean = mu + excess
        step = -np.log1p(excess / mu) * mean / variance
        proposed = log_rate + step / np.clip(1 + step * (third / variance - variance / mean) / 2, 0.5, 2)
        lower = np.where(excess < 0, log_rate, lower)
        upper = np.where(excess > 0, log_rate, upper)
        is_far = excess**2 > SETTLED**2 * variance
        is_settled = not is_far.any()
        is_inside = (lower <= proposed) & (proposed <= upper)
        log_rate = np.where(is_inside, proposed, np.where(is_far, (lower + upper) / 2, log_rate))
    weights /= total
    return log_rate, largest + np.log(total), weights


def cumulative(counts: Array, mu: Array, nu: Array, log_rate: Array, log_total: Array) -> Array:
    """P(k <= `counts`). All are (rows,)."""
    found = np.empty(len(counts))
    for rows in chunks(np.arange(len(counts)), ROWS_AT_ONCE):
        low, high = count_range(mu[rows], nu[rows])
        last = np.minimum(counts[rows], high)
        found[rows] = _summed(low, last, nu[rows], log_rate[rows], log_total[rows])
    return np.clip(found, 0, 1)


def _summed(first: Array, last: Array, nu: Array, log_rate: Array, log_total: Array) -> Array:
    def chance(k: Array) -> Array:
        return np.asarray(np.exp(k * log_rate - nu * gammaln(k + 1) - log_total))

    terms = int(np.clip(np.nan_to_num(last - first).max() + 1, 1, EXACT_TERMS))
    counts = np.arange(terms, dtype=float)[:, None] + (first if first.any() else 0)
    total = np.sum(chance(counts) * (counts <= last), axis=0)
    is_longer = last >= first + terms
    if not is_longer.any():
        return np.asarray(total)
    start = first + terms - 0.5
    stop = np.maximum(last + 0.5, start)
    nodes, weights = _gauss_legendre()
    span = np.log(stop / start)
    places = start * np.exp(span * nodes)
    integral = span * (weights @ (places * chance(places)))

    def end_correction(k: Array) -> Array:
        """A 24th of the slope, less 17 / 5760 of the third difference."""
        near, far = (chance(k + step) - chance(k - step) for step in (0.5, 1.5))
        return np.asarray(near / 24 - 17 / 5760 * (far - 3 * near))

    rest = integral - end_correction(stop) + end_correction(start)
    return np.asarray(total + np.where(is_longer, rest, 0))


@cache
def _gauss_legendre() -> tuple[Array, Array]:
    """The nodes, as a column, and the weights of the rule from 0 to 1."""
    nodes, weights = np.polynomial.legendre.leggauss(GAUSS_NODES)
    return (nodes[:, None] + 1) / 2, weights / 2
