"""The random effects beside a correlated residual: Z, Lambda, and the factor of H = I + Lambda'G Lambda.

G is Z' (S R S)^-1 Z. Whitening mixes the rows of a block, so H has no pattern that the rows alone give, and
a general sparse factor takes the place of `mixed/cholesky.py`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import solve_triangular
from scipy.sparse.linalg import splu

from glmflow.arrays import Array, Index
from glmflow.engine.covariance import CorrelatedCovariance
from glmflow.engine.random_effect import RandomEffect


class RowPattern(NamedTuple):
    """Where the entries of a square sparse matrix stand, by rows."""

    starts: Index
    columns: Index

    def stacked(self, entries: Array) -> sparse.csr_array:
        """One block-diagonal matrix, with a block for each row of `entries`."""
        count, size = len(entries), len(self.starts) - 1
        blocks = np.arange(count)[:, None]
        starts = np.r_[(self.starts[:-1] + blocks * len(self.columns)).ravel(), entries.size]
        columns = (self.columns + blocks * size).ravel()
        return sparse.csr_array((entries.ravel(), columns, starts), shape=(count * size,) * 2)


class EffectColumns:
    """Z, over the `rows` in the structure's order, each multiplied by its `row_scale`.

    The terms with most levels come first, so that eliminating in order fills in least. Each term's columns
    are whitened, which keeps G well conditioned.
    """

    def __init__(self, random: Sequence[RandomEffect], rows: Index, row_scale: Array) -> None:
        self.random = random
        self.order = sorted(range(len(random)), key=lambda term: -random[term].levels)
        self.whitenings = [own.covariance.whitening(own.columns, all_free=True) for own in random]
        self.spans: dict[int, slice] = {}
        self.size = 0
        for term in self.order:
            count = random[term].levels * len(random[term].columns)
            self.spans[term] = slice(self.size, self.size + count)
            self.size += count
        codes = [own.codes[rows] for own in random]
        self.transposed = self.on(codes, [own.columns[:, rows] * row_scale for own in random])

    def on(self, codes: Sequence[Index], columns: Sequence[Array]) -> sparse.csr_array:
        """Z' (effects, rows), from each term's levels and columns in any rows. A code of -1 is no level."""
        effects, values = [], []
        for term, (own_codes, own) in enumerate(zip(codes, columns, strict=True)):
            first = self.spans[term].start + np.maximum(own_codes, 0) * len(own)
            effects.append(first + np.arange(len(own))[:, None])
            values.append(self.whitenings[term] @ own * (own_codes >= 0))
        places = np.vstack(effects)
        rows = np.broadcast_to(np.arange(places.shape[1]), places.shape)
        shape = self.size, places.shape[1]
        return sparse.csr_array((np.vstack(values).ravel(), (places.ravel(), rows.ravel())), shape=shape)

    def level_factor(self, term: int, theta: Array) -> Array:
        """(points, effects, effects): a level's Lambda, for the whitened columns."""
        return np.asarray(np.linalg.inv(self.whitenings[term]).T @ self.random[term].factor(theta))

    def factors(self, thetas: Sequence[Array]) -> sparse.csr_array:
        """Lambda, with a block for each point, from each term's (points, parameters)."""
        entries, columns, lengths = [], [], []
        for term in self.order:
            effect, span = self.random[term], self.spans[term]
            factor, copies = self.level_factor(term, thetas[term]), effect.levels
            if isinstance(covariance := effect.covariance, CorrelatedCovariance):
                roots = (covariance.correlation.drawing_root(t) for t in covariance.t(thetas[term]).tolist())
                factor, copies = factor * [root.times(np.eye(effect.levels)).T for root in roots], 1
            width = factor.shape[1]
            entries.append(np.tile(factor.reshape(len(factor), -1), copies))
            firsts = np.arange(span.start, span.stop, width).repeat(width)
            columns.append((firsts[:, None] + np.arange(width)).ravel())
            lengths.append(np.full(len(firsts), width))
        starts = np.r_[0, np.cumsum(np.concatenate(lengths))]
        return RowPattern(starts, np.concatenate(columns)).stacked(np.hstack(entries))

    def by_term(self, b: Array) -> list[Array]:
        """Each term's (levels, effects) in its own columns, from one vector over the whitened ones."""
        pairs = enumerate(self.whitenings)
        return [b[self.spans[term]].reshape(-1, len(whitening)) @ whitening for term, whitening in pairs]


class BlockColumns:
    """Z again, with the columns of independent blocks laid side by side.

    R^-1 acts within blocks, so one pass over these few dense columns gives all of G.
    """

    def __init__(self, transposed: sparse.csr_array, blocks: Index) -> None:
        size, rows = transposed.shape
        z = transposed.tocoo()
        pairs, slot = np.unique(blocks[z.col] * size + z.row, return_inverse=True)
        block, effect = np.divmod(pairs, size)
        first, stop = np.searchsorted(block, block), np.searchsorted(block, block, side="right")
        place = np.arange(len(pairs)) - first
        self.values = np.zeros((place.max() + 1, rows))
        self.values[place[slot], z.col] = z.data
        self._by_slot = sparse.csr_array((z.data, (slot, z.col)), shape=(len(pairs), rows))
        partners = first[:, None] + np.arange(len(self.values))
        self._is_filled = partners < stop[:, None]
        cells = effect[np.nonzero(self._is_filled)[0]] * size + effect[partners[self._is_filled]]
        cells, self._cell = np.unique(cells, return_inverse=True)
        self.pattern = RowPattern(np.searchsorted(cells // size, np.arange(size + 1)), cells % size)

    def gram_entries(self, solved: Array) -> Array:
        """Those of G, in its `pattern`, from the rows' precision times `values`."""
        return np.asarray(np.bincount(self._cell, (self._by_slot @ solved.T)[self._is_filled]), float)


class EffectsFactor:
    """H for several points at once, from their stacked G and Lambda."""

    def __init__(self, gram: sparse.csr_array, factors: sparse.csr_array) -> None:
        self.factors = factors
        self.precision = (factors.T @ gram @ factors + sparse.eye_array(gram.shape[0])).tocsc()
        self._lu = splu(self.precision, "NATURAL", diag_pivot_thresh=0, options={"SymmetricMode": True})

    @property
    def log_pivots(self) -> Array:
        """Over the effects: each point's add up to its log det(H)."""
        return np.asarray(np.log(self._lu.U.diagonal()[self._lu.perm_c]))

    def solve(self, values: Array) -> Array:
        """H^-1 times (effects, any)."""
        return np.asarray(self._lu.solve(values))

    def covariance_times(self, values: Array) -> Array:
        """Lambda H^-1 Lambda', the covariance of b given the data, times (effects, any)."""
        return np.asarray(self.factors @ self.solve(self.factors.T @ values))


def absorbed_by(
    columns: EffectColumns,
    pattern: RowPattern,
    *,
    gram_entries: Array,
    overlap: Array,
    thetas: Sequence[Array],
) -> tuple[Array, Array]:
    """B' Lambda H^-1 Lambda' B and log det(H) for each point, where B is `overlap` (points, effects, any)."""
    if any(effect.correlation for effect in columns.random):
        found = [
            _absorbed_densely(
                pattern.stacked(entries[None]),
                columns.factors([own[[point]] for own in thetas]),
                overlap[point],
            )
            for point, entries in enumerate(gram_entries)
        ]
        return np.array([absorbed for absorbed, _ in found]), np.array([log_det for _, log_det in found])
    if len(pattern.columns) == columns.size:  # one effect for each series, and so a diagonal H
        variances = columns.level_factor(0, thetas[0])[:, 0] ** 2
        pivots = 1 + variances * gram_entries
        return overlap.mT @ (overlap * (variances / pivots)[..., None]), np.log(pivots).sum(axis=1)
    factors = columns.factors(thetas)
    factor = EffectsFactor(pattern.stacked(gram_entries), factors)
    loaded = factors.T @ overlap.reshape(-1, overlap.shape[2])
    absorbed = loaded.reshape(overlap.shape).mT @ factor.solve(loaded).reshape(overlap.shape)
    return absorbed, factor.log_pivots.reshape(len(overlap), -1).sum(axis=1)


def _absorbed_densely(
    gram: sparse.csr_array, factors: sparse.csr_array, overlap: Array
) -> tuple[Array, float]:
    """For one point, where correlated effects fill Lambda."""
    full = factors.toarray()
    lower = np.linalg.cholesky(full.T @ (gram @ full) + np.eye(len(full)))
    solved = solve_triangular(lower, full.T @ overlap, lower=True, check_finite=False)
    return solved.T @ solved, 2 * float(np.log(lower.diagonal()).sum())
