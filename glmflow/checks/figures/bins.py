"""Ways to sum up many rows, or to pick a few."""

import numpy as np

from glmflow.arrays import Array, Index

QUARTILES = np.array([[0.25], [0.5], [0.75]])


def equal_bins(values: Array, count: int) -> Index:
    """Up to `count` bins with about as many rows each. Ties stay together, and a missing value is -1."""
    ordered = np.sort(values)
    ordered = ordered[~np.isnan(ordered)]
    if count < 2 or not len(ordered):
        return np.full(len(values), -1)
    edges = ordered[np.arange(1, count) * len(ordered) // count]
    bins = np.searchsorted(edges, values) + np.searchsorted(edges, values, side="right")
    return np.where(np.isnan(values), -1, _merged(bins, len(ordered) / count / 2))


def _merged(bins: Index, fewest: float) -> Index:
    """Join each bin with too few rows to the next."""
    joined = []
    number = rows = 0
    for size in np.bincount(bins).tolist():
        if rows >= fewest and size:
            number += 1
            rows = 0
        joined.append(number)
        rows += size
    return np.minimum(joined, max(number - (rows < fewest), 0))[bins]


def bin_means(bins: Index, values: Array) -> Array:
    counts = np.bincount(bins)
    return np.asarray(np.bincount(bins, values)[counts > 0] / counts[counts > 0])


def bin_quartiles(bins: Index, values: Array) -> Array:
    """(3, bins): the lower quartile, the median and the upper quartile."""
    order = np.argsort(values)
    ordered = values[order[np.argsort(bins[order].astype(np.int8), kind="stable")]]
    counts = np.bincount(bins)
    counts = counts[counts > 0]
    places = np.cumsum(counts) - counts + QUARTILES * (counts - 1)
    return np.asarray(np.interp(places, np.arange(len(ordered)), ordered))


def largest(values: Array, count: int) -> Index:
    """The rows of the largest values, from the largest down. Missing values come last."""
    values = np.where(np.isnan(values), -np.inf, values)
    rows = np.flatnonzero(values >= np.sort(values[:: max(1, len(values) // 5000)])[-count:][0])
    return rows[np.argsort(-values[rows], kind="stable")[:count]]
