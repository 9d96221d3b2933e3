"""Thin-plate regression splines of one or two variables, `bs = "tp"`.

Wood (2003), Thin plate regression splines, J. R. Statist. Soc. B 65, 95-114.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from glmflow.arrays import Array, slices
from glmflow.terms.smooths.knot_sample import choose_knots
from glmflow.terms.smooths.spline_basis import DistinctPoints, SplineBasis
from glmflow.terms.smooths.splines import CubicSplines

KERNEL_CELLS = 2**16  # worked on at once, so that they stay in cache
SETTLED = 1e-6  # of an eigenvector, in one round: its error in the columns
LEAST_BLOCK = 16  # vectors multiplied at once: fewer need more passes over the kernel
MOST_ROUNDS = 30  # only tied eigenvalues need more, and then any of their vectors will do


@dataclass(frozen=True, eq=False)
class PlateSplines:
    """Sums of r^2 log r about `knots` (2, knots), with `weights` (splines, knots)."""

    knots: Array
    weights: Array

    def at(self, points: Array) -> Array:
        result = np.empty((points.shape[1], len(self.weights)))
        for rows in slices(len(result), KERNEL_CELLS // self.knots.shape[1]):
            result[rows] = _plate_kernel(points[:, rows], self.knots) @ self.weights.T
        return np.ascontiguousarray(result.T)

    def combined(self, mixture: Array) -> "PlateSplines":
        return replace(self, weights=mixture @ self.weights)


class ThinPlateBasis(SplineBasis):
    name = "tp"
    label = "thin plate"
    least_k = 3
    most_variables = 2

    def splines(self, points: DistinctPoints, k: int) -> CubicSplines | PlateSplines:
        knots = points.standardised[:, choose_knots(points.given, points.counts)]
        return _thin_plate_splines(knots, k, points.unit)


class ShrinkingThinPlateBasis(ThinPlateBasis):
    name = "ts"
    label = "thin plate with shrinkage"
    shrinks = True


def _thin_plate_splines(knots: Array, k: int, unit: float) -> CubicSplines | PlateSplines:
    """The curved part of the basis of size `k`, with the identity as its penalty.

    `knots` is (variables, points), sorted, and a distance of 1 between them is `unit` in the data.
    """
    if len(knots) == 1:
        weights = _weights(lambda vectors: _cubic_sums(knots[0], vectors)[0], knots, k)
        return CubicSplines(knots[0], *_cubic_sums(knots[0], weights))
    # Units add a multiple of r^2 to the kernel. No allowed spline notices, but the leading eigenvectors do.
    kernel = np.empty((knots.shape[1], knots.shape[1]))
    for rows in slices(len(kernel), KERNEL_CELLS // len(kernel)):
        kernel[rows] = _plate_kernel(unit * knots[:, rows], unit * knots) / unit**2
    return PlateSplines(knots, _weights(lambda vectors: vectors @ kernel, knots, k))


def _weights(times_kernel: Callable[[Array], Array], knots: Array, k: int) -> Array:
    """(splines, knots): the kernel's leading eigenvectors, made orthogonal to planes and of unit penalty."""
    values, vectors = _leading_eigenvectors(times_kernel, knots.shape[1], k)
    planes = np.vstack([np.ones(knots.shape[1]), knots])
    allowed = np.linalg.qr(vectors @ planes.T, mode="complete")[0][:, len(planes) :]
    roughness, directions = np.linalg.eigh(allowed.T @ (values[:, None] * allowed))
    resolved = roughness > 10 * np.finfo(float).eps * np.abs(values[0])
    return np.asarray((allowed @ directions[:, resolved] / np.sqrt(roughness[resolved])).T @ vectors)


def _leading_eigenvectors(times: Callable[[Array], Array], size: int, k: int) -> tuple[Array, Array]:
    """The `k` of largest absolute eigenvalue, as rows, by the block Lanczos method.

    Golub & Van Loan (2013), Matrix Computations, 4th ed., section 10.3.6, with full reorthogonalisation.
    """
    width = max(LEAST_BLOCK, k // 2)
    block = np.random.default_rng(0).standard_normal((size if size <= 8 * width else width, size))
    space, image = np.zeros((2, 0, size))
    for _ in range(MOST_ROUNDS):
        block = block[: size - len(space)]
        for _ in range(2):  # Gram-Schmidt is accurate when done twice
            block = np.linalg.qr((block - block @ space.T @ space).T)[0].T
        space, block = np.vstack([space, block]), times(np.ascontiguousarray(block))
        image = np.vstack([image, block])
        if len(space) < min(3 * k, size):
            continue
        values, rotation = np.linalg.eigh(image @ space.T)
        order = np.argsort(-np.abs(values))[:k]
        values, vectors = values[order], rotation.T[order] @ space
        error = np.linalg.norm(rotation.T[order] @ image - values[:, None] * vectors, axis=1)
        if len(space) == size or (error < SETTLED * np.abs(values) + 1e-14 * np.abs(values[0])).all():
            break
    return values, vectors


def _cubic_sums(knots: Array, weights: Array) -> tuple[Array, Array]:
    """The weighted sums of |x - knot|^3 at each knot, and their slopes, from running totals."""
    powers = np.vander(knots, 4, increasing=True).T

    def moment(power: int) -> Array:
        """Of the weights up to each knot, less that of those after it."""
        running = np.cumsum(weights * powers[power], axis=1)
        return np.asarray(2 * running - running[:, -1:])

    m0, m1, m2, m3 = map(moment, range(4))
    sums = ((m0 * knots - 3 * m1) * knots + 3 * m2) * knots - m3
    slopes = 3 * ((m0 * knots - 2 * m1) * knots + m2)
    return sums, slopes


def _plate_kernel(points: Array, knots: Array) -> Array:
    """(points, knots). Both are centred, so that one matrix product gives their squared distances well."""
    of_points = np.vstack([points, np.vecdot(points.T, points.T), np.ones(points.shape[1])])
    of_knots = np.vstack([-2 * knots, np.ones(knots.shape[1]), np.vecdot(knots.T, knots.T)])
    squared = of_points.T @ of_knots
    np.maximum(squared, np.finfo(float).tiny, out=squared)
    squared *= np.log(squared)
    return np.asarray(squared)
