"""Many small symmetric systems at once, each on its own subset of the rows and columns."""

from contextlib import suppress
from functools import lru_cache

import numpy as np

from glmflow.arrays import Array, Mask

MANY = 48  # from this many members, arithmetic across them beats a LAPACK call for each
SMALL_TRIANGLE = 64  # a larger one is inverted by halves
LARGE = 200  # from this size, LAPACK's triangular routines repay their import
SMALLEST_EIGENVALUE = 1e-15  # of the largest: smaller ones are rounding, and would give steps without bound
SMALLEST_REPAIRED = 1e-13  # likewise, with room for the Cholesky factor of the repaired matrix to exist
LARGEST_SCALED = 1e16  # beside an entry of this size, a diagonal of 1 is lost to rounding


def inverse_root(matrices: Array, masks: Mask) -> tuple[Array, Mask]:
    """R with R @ R.T the inverse of each masked matrix, and which matrices are positive definite.

    The others are inverted by their absolute eigenvalues, which still gives a direction of ascent.
    `matrices` is (members, size, size), or has one matrix for all members.
    """
    if len(masks) >= MANY and masks.shape[1] <= len(masks):
        roots, kept = bordered_root(matrices, masks, 0)
        definite = (kept == masks).all(axis=1)
        if not definite.all():
            failed = np.broadcast_to(matrices, roots.shape)[~definite]
            roots[~definite] = _root_by_eigenvalues(failed, masks[~definite])[0]
        return roots, definite
    try:
        roots = inverse_triangles(np.asarray(np.linalg.cholesky(masked(matrices, masks)))).mT
    except np.linalg.LinAlgError:
        return _root_by_eigenvalues(matrices, masks)
    return roots * masks[:, None, :], np.ones(len(masks), bool)


def inverse_triangles(lower: Array) -> Array:
    """By halves, since numpy would treat a triangle as any matrix, at eight times the work."""
    if lower.shape[-1] <= SMALL_TRIANGLE:
        return np.asarray(np.linalg.inv(lower))
    half = lower.shape[-1] // 2
    inverse = np.zeros(lower.shape)
    inverse[:, :half, :half] = first = inverse_triangles(lower[:, :half, :half])
    inverse[:, half:, half:] = second = inverse_triangles(lower[:, half:, half:])
    inverse[:, half:, :half] = second @ -lower[:, half:, :half] @ first
    return inverse


def made_definite(matrices: Array, masks: Mask) -> tuple[Array, Array]:
    """The masked matrices, with eigenvalues made positive where need be, and upper roots of their inverses.

    This is the eigenvalue modification of Nocedal & Wright (2006), Numerical Optimization, section 3.4.
    """
    matrices = masked(finite_or_zero(matrices), masks)
    roots, definite = inverse_root(matrices, masks)
    if not definite.all():
        scale = np.sqrt(np.maximum(np.abs(diagonals(matrices[~definite])), 1e-30))
        scales = scale[:, :, None] * scale[:, None]
        values, vectors = _bounded_eigh(matrices[~definite] / scales)
        sizes = np.maximum(np.abs(values), SMALLEST_REPAIRED * np.abs(values).max(axis=1, keepdims=True))
        matrices[~definite] = (vectors * sizes[:, None]) @ vectors.mT * scales
        roots = inverse_root(matrices, masks)[0]
    return matrices, roots


def bordered_root(matrices: Array, masks: Mask, tolerance: float) -> tuple[Array, Mask]:
    """The inverse root, built one column at a time, and the columns that it holds.

    This is the bordering form of Cholesky's method, which lets each member skip its own columns.
    A column is left out when those before it leave no more than `tolerance` of its diagonal entry.
    """
    members, size = masks.shape
    a = np.broadcast_to(np.ascontiguousarray(matrices.transpose(1, 2, 0)), (size, size, members))
    inverse = np.zeros((size, size, members))  # members last, so that every operation runs along them
    kept = np.ascontiguousarray(masks.T)
    kept = kept.copy() if np.shares_memory(kept, masks) else kept
    for j in range(size):
        before = inverse[:j, :j]
        border = np.einsum("ikm,km->im", before, a[j, :j])
        pivot = a[j, j] - np.einsum("im,im->m", border, border)
        kept[j] &= pivot > tolerance * np.abs(a[j, j])
        inverse[j, j] = kept[j] / np.sqrt(np.where(kept[j], pivot, 1))
        np.einsum("im,ikm->km", border * -inverse[j, j], before, out=inverse[j, :j])
    return inverse.transpose(2, 1, 0), kept.T


def _bounded_eigh(scaled: Array) -> tuple[Array, Array]:
    """Of matrices with a unit diagonal. A wild trial step can give entries on which LAPACK would fail."""
    return np.linalg.eigh(np.clip(scaled, -LARGEST_SCALED, LARGEST_SCALED))


def _root_by_eigenvalues(matrices: Array, masks: Mask) -> tuple[Array, Mask]:
    matrices = finite_or_zero(masked(matrices, masks))
    scale = np.sqrt(np.abs(diagonals(matrices)))
    scale[scale < 1e-150] = 1
    values, vectors = _bounded_eigh(matrices / scale[:, :, None] / scale[:, None, :])
    sizes = np.maximum(
        np.abs(values), SMALLEST_EIGENVALUE * np.abs(values).max(axis=1, keepdims=True) + 1e-100
    )
    roots = vectors / np.sqrt(sizes)[:, None, :] * (masks / scale)[:, :, None]
    return roots, values.min(axis=1, initial=1) > 0


def masked(matrices: Array, masks: Mask) -> Array:
    """Each matrix with the rows and columns outside its mask replaced by the identity's."""
    return np.where(masks[:, :, None] & masks[:, None, :], matrices, _identity(masks.shape[1]))


def diagonals(matrices: Array) -> Array:
    """(members, size): a view, through which the diagonals can be written."""
    return np.asarray(np.einsum("mii->mi", matrices))


def finite_or_zero(values: Array) -> Array:
    return np.where(np.isfinite(values), values, 0)


@lru_cache(maxsize=8)
def _identity(size: int) -> Mask:
    return np.eye(size, dtype=bool)


def solve(roots: Array, vectors: Array) -> Array:
    """Each member's inverse, given by its root, times its vector."""
    return np.asarray(np.einsum("mij,mj->mi", roots, np.einsum("mij,mi->mj", roots, vectors)))


def solve_masked(matrices: Array, masks: Mask, vectors: Array) -> Array:
    """As `solve` after `inverse_root`. A large system needs no inverse, which would treble its cost."""
    if masks.shape[1] >= LARGE:
        from scipy.linalg import cho_factor, cho_solve

        with suppress(np.linalg.LinAlgError):
            whole = masked(matrices, masks)
            factors = (cho_factor(own.T, overwrite_a=True, check_finite=False) for own in whole)
            pairs = zip(factors, np.where(masks, vectors, 0), strict=True)
            return np.array([cho_solve(factor, vector, check_finite=False) for factor, vector in pairs])
    return solve(inverse_root(matrices, masks)[0], vectors)
