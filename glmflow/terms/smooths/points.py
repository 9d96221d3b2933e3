"""The points at which a smooth is observed. Nothing here depends on the order of the rows."""

import numpy as np

from glmflow.arrays import Array, Index


def distinct_points(covariates: Array) -> tuple[Array, Index]:
    """The distinct columns in order, and each row's place among them."""
    keys = covariates[0] if len(covariates) == 1 else covariates[0] + 1j * covariates[1]
    distinct, position = np.unique(keys, return_inverse=True)
    return np.array([distinct.real, distinct.imag][: len(covariates)]), position


def equal_cells(distinct: Array, least: int) -> Index:
    """Each point's cell, of `least` or more with equal counts, made by halving along the longest side."""
    count, cells = distinct.shape[1], 1
    order, places = np.arange(count), np.arange(count)
    while cells < least and 2 * cells <= count:
        if len(distinct) > 1:
            points, cell = distinct[:, order], places * cells // count
            starts = np.searchsorted(cell, np.arange(cells))
            sides = np.maximum.reduceat(points, starts, axis=1) - np.minimum.reduceat(points, starts, axis=1)
            order = order[np.lexsort((points[sides.argmax(axis=0)[cell], places], cell))]
        cells *= 2
    return np.asarray(np.argsort(order) * cells // count)
