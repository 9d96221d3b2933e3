"""Values against one variable: some rows as points, and the trend of them all."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.checks.figures.bins import bin_means, bin_quartiles, equal_bins
from glmflow.checks.figures.records import Scatter, Trend
from glmflow.language.values import Column, Factor

MOST_POINTS = 600
MOST_LEVELS = 30
MOST_BINS = 12
FEWEST_FOR_CURVE = 21  # with fewer rows a curve shows little but noise
SPAN = 2 / 3  # the share of the rows in each local fit: more is steadier, and less follows finer bends
CURVE_AT = np.linspace(0.025, 0.975, 21)  # quantiles of x. Beyond them a local line has few rows to hold it


class Smoother(NamedTuple):
    """How a trend is found: from (x, y) along numbers, and from (bins, x, y) among a factor's levels."""

    along_numbers: Callable[[Array, Array], Trend | None]
    among_levels: Callable[[Index, Array, Array], Trend | None]


def scatter(
    variable: str,
    column: Column,
    values: Array,
    numbers: Index,
    shown: Index,
    smoother: Smoother,
    *,
    is_date: bool = False,
) -> Scatter:
    """The rows `shown` as points, with the trend of all rows. `numbers` are the rows' own."""
    rows = numbers[shown].astype(float)
    if not isinstance(column, Factor):
        trend = smoother.along_numbers(column, values)
        return Scatter(variable, column[shown], values[shown], rows, trend, is_date=is_date)
    counts = np.bincount(column.codes + 1, minlength=len(column.levels) + 1)[1:]
    all_levels = int(np.count_nonzero(counts))
    commonest = np.sort(np.argsort(-counts, kind="stable")[: min(MOST_LEVELS, all_levels)])
    place_of_level = np.full(len(counts) + 1, np.nan)  # the last is for the code of a missing value, -1
    place_of_level[commonest] = np.arange(len(commonest))
    places = place_of_level[column.codes]
    trend = smoother.among_levels(np.nan_to_num(places, nan=-1).astype(np.intp), places, values)
    levels = tuple(column.levels[j] for j in commonest)
    return Scatter(variable, places[shown], values[shown], rows, trend, levels, all_levels)


def _lowess(x: Array, y: Array) -> Trend | None:
    """The lowess curve of quantile residuals, and to each side that of their distance from it.

    For uniform residuals the three run at 1/4, 1/2 and 3/4. Cleveland (1979), JASA 74, 829-836.
    """
    known = np.isfinite(x) & np.isfinite(y)
    x, y = x[known], y[known]
    if len(x) < FEWEST_FOR_CURVE or np.ptp(x) == 0:
        return None
    from statsmodels.nonparametric.smoothers_lowess import lowess

    order = np.argsort(x)
    x, y = x[order], y[order]
    at = np.unique(np.quantile(x, CURVE_AT, method="inverted_cdf"))
    # A window that held only tied values would have no width.
    most_tied = np.unique(x, return_counts=True)[1].max()
    span = float(np.clip((most_tied + 2) / len(x), SPAN, 1))
    # lowess has absolute tolerances, so the units of x must not reach it.
    unit_x = (x - x[0]) / np.ptp(x)
    unit_at = (at - x[0]) / np.ptp(x)

    def curve(values: Array) -> Array:
        # Bounded residuals have no outliers to resist, so there are no robustness iterations.
        return np.asarray(lowess(values, unit_x, frac=span, it=0, xvals=unit_at, is_sorted=True))

    centre = curve(y)
    found = np.isfinite(centre)
    if found.sum() < 2:
        return None
    spread = np.maximum(curve(np.abs(y - np.interp(x, at[found], centre[found]))), 0)
    lower, centre, upper = np.clip([centre - spread, centre, centre + spread], 0, 1)[:, found]
    return Trend(at[found], centre, lower, upper)


def _quartiles(bins: Index, x: Array, y: Array) -> Trend | None:
    if bins.max(initial=0) < 1:
        return None
    kept = bins >= 0
    lower, median, upper = bin_quartiles(bins[kept], y[kept])
    return Trend(bin_means(bins[kept], x[kept]), median, lower, upper)


def _means(bins: Index, x: Array, y: Array) -> Trend | None:
    if bins.max(initial=0) < 1:
        return None
    kept = bins >= 0
    means = bin_means(bins[kept], y[kept])
    no_spread = np.full(len(means), np.nan)
    return Trend(bin_means(bins[kept], x[kept]), means, no_spread, no_spread)


def _bins(x: Array) -> Index:
    return equal_bins(x, min(MOST_BINS, round(len(x) ** 0.5 / 3)))


LOWESS = Smoother(_lowess, _quartiles)
BINNED_QUARTILES = Smoother(lambda x, y: _quartiles(_bins(x), x, y), _quartiles)
BINNED_MEANS = Smoother(lambda x, y: _means(_bins(x), x, y), _means)
