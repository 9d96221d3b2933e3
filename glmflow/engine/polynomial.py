"""Interpolate a costly smooth function of a few variables on the cube [-1, 1]^d.

The nodes of total degree k are those of degree k - 1 and some more, so the degree rises until it is enough.
Chkifa, Cohen & Schwab (2014), Foundations of Computational Mathematics 14, 601-633.
"""

from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Index

LEJA_POINTS = np.array([0, 1, -1, 0.5774, -0.6587, 0.8393, -0.8700, 0.3056])
LEAST_DEGREE = 3


class Polynomial(NamedTuple):
    powers: Index  # (monomials, variables)
    coefficients: Array  # (monomials, outputs)

    def values(self, points: Array) -> Array:
        """(points, outputs), from (points, variables)."""
        return _monomials(points, self.powers) @ self.coefficients

    def slopes(self, points: Array) -> Array:
        """(points, variables, outputs)."""
        lowered = np.maximum(self.powers - np.eye(points.shape[1], dtype=np.intp)[:, None], 0)
        monomials = np.stack([_monomials(points, powers) for powers in lowered], axis=1)
        return np.asarray(monomials * self.powers.T @ self.coefficients)


def interpolate(function: Callable[[Array], Array], variables: int, tolerances: Array) -> Polynomial | None:
    """`function` takes one point to its outputs. None if no degree brings each within its tolerance."""
    every_power = np.array(list(product(range(len(LEJA_POINTS)), repeat=variables)))
    powers = every_power[:1]
    values = function(np.zeros(variables))[None]
    polynomial, last_miss = Polynomial(powers, values), np.inf
    for degree in range(1, len(LEJA_POINTS)):
        new_powers = every_power[every_power.sum(axis=1) == degree]
        new_values = np.array([function(node) for node in LEJA_POINTS[new_powers]])
        miss = np.max(np.abs(new_values - polynomial.values(LEJA_POINTS[new_powers])) / tolerances)
        if not np.isfinite(miss):
            return None
        powers, values = np.vstack([powers, new_powers]), np.vstack([values, new_values])
        coefficients = np.linalg.solve(_monomials(LEJA_POINTS[powers], powers), values)
        polynomial = Polynomial(powers, np.asarray(coefficients, float))
        # The miss is the error of the degree before. Errors fall geometrically, which gives this one's.
        if degree >= LEAST_DEGREE and miss**2 <= last_miss:
            return polynomial
        last_miss = miss
    return None


def _monomials(points: Array, powers: Index) -> Array:
    return np.asarray(np.prod(points[:, None] ** powers, axis=2))
