"""The points at which a smooth is observed. Nothing here depends on the order of the rows."""

import numpy as np
import pandas as pd

from glmflow.arrays import Array, Index


def distinct_points(covariates: Array) -> tuple[Array, Index]:
    """The distinct columns in order, and each row's place among them."""
    position = np.zeros(covariates.shape[1], np.intp)
    for j, covariate in enumerate(covariates):
        codes, values = pd.factorize(covariate, sort=True)
        position = pd.factorize(position * len(values) + codes, sort=True)[0] if j else codes
    a_row = np.zeros(position.max(initial=-1) + 1, np.intp)
    a_row[position] = np.arange(len(position))
    return covariates[:, a_row], position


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
