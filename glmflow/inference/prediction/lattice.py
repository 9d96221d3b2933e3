"""A costly function of a few numbers, at many points, by interpolation between the corners of small cells."""

from collections.abc import Callable
from itertools import product

import numpy as np
import pandas as pd

from glmflow.arrays import Array, Index

REFINEMENT = 4  # by which the steps shrink where interpolation was not good enough
WORTHWHILE = 3  # points for each evaluation that a lattice needs


def interpolated(
    function: Callable[[Array], Array],
    points: Array,
    steps: Array,
    tolerance: Callable[[Array], Array],
    refinements: int = 4,
) -> Array:
    """`function` takes (coordinates, any) to (2, any). A coordinate whose step is 0 is not interpolated.

    A cell is trusted if its corners give its centre to within the `tolerance` of that value. Points in other
    cells get a finer lattice, or where few are left, the function itself. So it may have corners and jumps.
    """
    is_smooth = steps > 0
    scaled = points / np.where(is_smooth, steps, 1)[:, None]
    floors = np.where(is_smooth[:, None], np.floor(scaled), scaled)
    cells, cell_of = _distinct(floors)
    offsets = np.array(list(product(*([0, 1] if smooth else [0] for smooth in is_smooth))))
    corners, corner_of = _distinct((cells[:, None] + offsets.T[..., None]).reshape(len(points), -1))
    if WORTHWHILE * (corners.shape[1] + cells.shape[1]) > points.shape[1]:
        return function(points)
    places = np.hstack([corners, cells + is_smooth[:, None] / 2]) * np.where(is_smooth, steps, 1)[:, None]
    at_corners, at_centres = np.split(function(places), [corners.shape[1]], axis=1)
    around = at_corners[:, corner_of].reshape(2, len(offsets), -1)
    is_flat = (around == at_centres[:, None]).all(axis=1)  # which may be at infinity
    is_close = np.abs(around.mean(axis=1) - at_centres) <= tolerance(at_centres)

    shares = (scaled - floors)[is_smooth]
    values = np.zeros((2, points.shape[1]))
    for corner, offset in enumerate(offsets[:, is_smooth]):
        values += around[:, corner, cell_of] * np.where(offset[:, None], shares, 1 - shares).prod(axis=0)
    values = np.where(is_flat[:, cell_of], at_centres[:, cell_of], values)
    doubtful = np.flatnonzero(~(is_flat | is_close).all(axis=0)[cell_of])
    if len(doubtful) and not refinements:
        values[:, doubtful] = function(points[:, doubtful])
    elif len(doubtful):
        values[:, doubtful] = interpolated(
            function, points[:, doubtful], steps / REFINEMENT, tolerance, refinements - 1
        )
    return values


def _distinct(points: Array) -> tuple[Array, Index]:
    """The distinct columns, and which of them each one is. Hashing is several times as fast as sorting."""
    codes = np.zeros(points.shape[1], np.intp)
    for coordinate in points:
        own, values = pd.factorize(coordinate)
        codes = pd.factorize(codes * len(values) + own)[0]
    found = np.zeros((len(points), codes.max() + 1))
    found[:, codes] = points
    return found, codes
