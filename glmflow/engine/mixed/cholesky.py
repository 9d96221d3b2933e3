"""The sparse Cholesky factorisation of H = P + A'WA, minus the Hessian in the effects, for each member.

The chain of nested effects is eliminated in LDL' form, which leaves the Schur complement of the border: a
dense matrix, with a Cholesky factor of its own. `structure` explains the chain and the border.

H's inverse is found only where a row's own effects meet, by the recurrence of Takahashi, Fagan & Chin
(1973), as given by Erisman & Tinney (1975), Communications of the ACM 18, 177-179.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Mask
from glmflow.engine.linalg import LARGE, diagonals
from glmflow.engine.mixed.structure import SparsityPattern


class Pivot(NamedTuple):
    """An effect's pivot at each level, and its multipliers for the later chain and for the border."""

    value: Array
    chain: Array
    border: Array


class DenseCholesky:
    """Of symmetric (members, size, size), given by their lower triangles, which are overwritten."""

    def __init__(self, matrices: Array) -> None:
        self._large = matrices.shape[-1] >= LARGE
        self.definite = np.ones(len(matrices), bool)
        if not matrices.size:  # nested factors alone leave no border
            self.lower, self.log_determinant = matrices, np.zeros(len(matrices))
            return
        self.lower = self._large_cholesky(matrices) if self._large else self._small_cholesky(matrices)
        self.definite &= np.isfinite(np.einsum("mii->m", self.lower))
        if not self.definite.all():  # a harmless stand-in, so that the other members can be solved
            self.lower[~self.definite] = np.eye(matrices.shape[-1])
        self.log_determinant = 2 * np.log(diagonals(self.lower)).sum(axis=1)

    def _small_cholesky(self, matrices: Array) -> Array:
        with suppress(np.linalg.LinAlgError):
            return np.asarray(np.linalg.cholesky(matrices))
        for member, matrix in enumerate(matrices):
            try:
                matrix[...] = np.linalg.cholesky(matrix)
            except np.linalg.LinAlgError:
                self.definite[member] = False
        return matrices

    def _large_cholesky(self, matrices: Array) -> Array:
        from scipy.linalg.lapack import dpotrf

        for member, matrix in enumerate(matrices):
            self.definite[member] = dpotrf(matrix.T, overwrite_a=True)[1] == 0
        return matrices

    @cached_property
    def _inverse_lower(self) -> Array:
        return np.asarray(np.linalg.inv(self.lower))

    def solve(self, vectors: Array) -> Array:
        """The inverse times each of (members, any, size)."""
        if not self._large:
            return vectors @ self._inverse_lower.mT @ self._inverse_lower
        from scipy.linalg.blas import dtrsv
        from scipy.linalg.lapack import dpotrs

        if vectors.shape[1] == 1:  # for which `dpotrs` is three times slower
            pairs = zip(self.lower, vectors, strict=True)
            return np.array([dtrsv(lower.T, dtrsv(lower.T, own, trans=1)) for lower, (own,) in pairs])[
                :, None
            ]
        return np.array([dpotrs(lower.T, own.T)[0].T for lower, own in zip(self.lower, vectors, strict=True)])

    @cached_property
    def inverse(self) -> Array:
        """Its lower triangle."""
        if not self._large:
            return np.tril(self._inverse_lower.mT @ self._inverse_lower)
        from scipy.linalg.lapack import dpotri

        inverse = self.lower.copy()
        for matrix in inverse:
            dpotri(matrix.T, overwrite_c=True)
        return inverse

    def last_root(self, size: int) -> Array:
        """A root of the last `size` rows and columns of the inverse."""
        if not size:
            return np.zeros((len(self.lower), 0, 0))
        first = self.lower.shape[-1] - size
        return np.asarray(np.linalg.inv(self.lower[:, first:, first:]).mT)


class Factorisation(ABC):
    """Of H, for each member."""

    definite: Mask  # whose factor exists
    log_determinant: Array
    schur: DenseCholesky  # of the border

    @abstractmethod
    def solve(self, vectors: Array) -> Array:
        """H's inverse times each of (members, any, effects)."""

    @abstractmethod
    def inverse_times_rows(self) -> list[Array]:
        """H's inverse times each row of A, at that row's own effects: (members, effects, rows) by term."""

    @abstractmethod
    def level_covariances(self) -> list[Array]:
        """For each term, the (members, effects, effects, levels) blocks on the diagonal of H's inverse."""

    def determinant_slope(self, position: int) -> Array:
        """(members,): of log det(P) - log det(H) by a correlated term's t, through P alone."""
        raise NotImplementedError("no term is correlated")


class BlockCholesky(Factorisation):
    """`loadings` holds each term's (members, effects, rows) of A, and `weights` (members, rows) is W.

    `prior` is P's diagonal in the border; in the chain it is 1.
    """

    def __init__(
        self, structure: SparsityPattern, loadings: Sequence[Array], weights: Array, prior: Array
    ) -> None:
        self.structure = structure
        self.loadings = loadings
        border = np.zeros((len(loadings[0]), structure.border_size, structure.border_size))
        for (s, t), block in structure.border_blocks.items():
            border[:, block.rows, block.columns] = block.cells.cross(loadings[s], loadings[t], weights)
        diagonals(border)[...] += prior
        self.pivots = self._eliminate_chain(weights, border) if structure.chained else []
        self.schur = DenseCholesky(border)
        of_chain = sum(np.log(pivot.value).sum(axis=1) for pivot in self.pivots)
        self.log_determinant = self.schur.log_determinant + of_chain
        self.definite = self.schur.definite & np.isfinite(self.log_determinant)

    @cached_property
    def _chain(self) -> Array:
        """The loadings of the whole chain."""
        own = self.loadings[: self.structure.chained]
        if len(own) == 1:
            return own[0]
        rows = max(a.shape[-1] for a in own)
        return np.concatenate([np.broadcast_to(a, (*a.shape[:2], rows)) for a in own], axis=1)

    def _eliminate_chain(self, weights: Array, border: Array) -> list[Pivot]:
        """The chain's pivots. `border` becomes its Schur complement, in place."""
        structure, a = self.structure, self._chain
        # What is left of A'WA at each level: among the chain's effects, and from them to the border.
        front = structure.groupings[0].cross(a, a, weights)
        coupling = np.zeros((*a.shape[:2], 0))
        for t, cells in zip(structure.outside, structure.couplings, strict=True):
            crossed = cells.cross(a, self.loadings[t], weights)
            coupling = np.concatenate([coupling, crossed.reshape(*a.shape[:2], -1)], axis=2)
        pivots = []
        for elimination in structure.eliminations:
            links, merge = elimination.links, elimination.merge
            if merge:
                front = merge.levels.sum(front)
                coupling = merge.links.sum(coupling)
            value = front[:, 0, 0] + 1
            row = front[:, 0, 1:]
            to_border = coupling[:, 0]
            if structure.border_size:
                to_border = to_border / links.level.spread(value)
                links.subtract_gram(border, to_border, coupling[:, 0])
                coupling = coupling[:, 1:] - links.level.spread(row) * to_border[:, None]
            to_chain = row / value[:, None]
            front = front[:, 1:, 1:] - row[:, :, None] * to_chain[:, None]
            pivots.append(Pivot(value, to_chain, to_border))
        return pivots

    def solve(self, vectors: Array) -> Array:
        solved = vectors.copy()
        self._substitute_forwards(solved)
        if self.structure.border_size:
            solved[..., self.structure.border] = self.schur.solve(solved[..., self.structure.border])
        self._substitute_backwards(solved)
        return solved

    def _substitute_forwards(self, vectors: Array) -> None:
        structure = self.structure
        border = vectors[..., structure.border]
        # What the effects so far add to each later one of the chain, at the current factor's levels.
        carried = np.zeros((*vectors.shape[:2], len(self.pivots), structure.groupings[0].count))
        for elimination, pivot in zip(structure.eliminations, self.pivots, strict=True):
            links, merge = elimination.links, elimination.merge
            if merge:
                carried = merge.levels.sum(carried)
            own = vectors[..., elimination.span]
            own += carried[:, :, 0]
            carried = carried[:, :, 1:] - pivot.chain[:, None] * own[:, :, None]
            if structure.border_size:
                border -= links.column.sum(pivot.border[:, None] * links.level.spread(own))

    def _substitute_backwards(self, vectors: Array) -> None:
        structure = self.structure
        border = vectors[..., structure.border]
        known = None  # the solution for the later effects of the chain, at the current factor's levels
        for elimination, pivot in zip(structure.eliminations[::-1], self.pivots[::-1], strict=True):
            links, merge = elimination.links, elimination.merge
            own = vectors[..., elimination.span]
            own /= pivot.value[:, None]
            if known is not None:
                own -= (pivot.chain[:, None] * known).sum(axis=2)
            if structure.border_size:
                own -= links.level.sum(pivot.border[:, None] * links.column.spread(border))
            known = own[:, :, None] if known is None else np.concatenate([own[:, :, None], known], axis=2)
            if merge:
                known = merge.levels.spread(known)

    def _chain_inverse(self) -> tuple[Array, Array]:
        """At each finest level, the inverse among the chain's effects, and from them to the border."""
        structure = self.structure
        members = len(self.definite)
        coarsest = structure.eliminations[-1].links
        within = np.zeros((members, 0, 0, coarsest.shape[0]))
        outward = np.zeros((members, 0, len(coarsest.level.codes)))
        for elimination, pivot in zip(structure.eliminations[::-1], self.pivots[::-1], strict=True):
            # Takahashi's recurrence: this effect's row of the inverse, from the rows of all later ones.
            links, merge = elimination.links, elimination.merge
            row = -(pivot.chain[:, :, None] * within).sum(axis=1)
            diagonal = 1 / pivot.value
            if structure.border_size:
                row -= links.level.sum(pivot.border[:, None] * outward)
                to_border = -(links.level.spread(pivot.chain) * outward).sum(axis=1)
                to_border -= links.times(pivot.border, self.schur.inverse)
                diagonal -= links.level.sum(pivot.border * to_border)
                outward = np.concatenate([to_border[:, None], outward], axis=1)
            later = within
            within = np.empty((members, row.shape[1] + 1, row.shape[1] + 1, links.shape[0]))
            within[:, 0, 0] = diagonal - (pivot.chain * row).sum(axis=1)
            within[:, 0, 1:] = within[:, 1:, 0] = row
            within[:, 1:, 1:] = later
            if merge:
                within = merge.levels.spread(within)
                outward = merge.links.spread(outward)
        return within, outward

    def _border_inverse(self, s: int, t: int) -> Array:
        block = self.structure.border_blocks[s, t]
        rows, columns = np.maximum(block.rows, block.columns), np.minimum(block.rows, block.columns)
        return self.schur.inverse[:, rows, columns]

    def inverse_times_rows(self) -> list[Array]:
        structure, loadings = self.structure, self.loadings
        products: list[Array] = []
        if structure.chained:
            within, outward = self._chain_inverse()
            chain = structure.groupings[0].apply(within, self._chain)
            for t, cells in zip(structure.outside, structure.couplings, strict=True):
                blocks, outward = np.split(outward, [structure.widths[t] * cells.count], axis=2)
                blocks = blocks.reshape(*blocks.shape[:2], -1, cells.count)
                chain += cells.apply(blocks, loadings[t])
                products.append(cells.apply(blocks.swapaxes(1, 2), self._chain))
            term_starts = np.cumsum(structure.widths[: structure.chained - 1], dtype=int)
            products = [*np.split(chain, term_starts, axis=1), *products]
        else:
            products = [np.zeros(a.shape) for a in loadings]
        for (s, t), block in structure.border_blocks.items():
            blocks = self._border_inverse(s, t)
            products[s] += block.cells.apply(blocks, loadings[t])
            if s != t:
                products[t] += block.cells.apply(blocks.swapaxes(1, 2), loadings[s])
        return products

    def level_covariances(self) -> list[Array]:
        structure = self.structure
        blocks = []
        within = self._chain_inverse()[0] if structure.chained else np.zeros(0)
        for grouping, width in zip(structure.groupings[: structure.chained], structure.widths, strict=False):
            finest = np.zeros(grouping.count, np.intp)
            finest[grouping.codes] = structure.groupings[0].codes
            blocks.append(within[:, :width, :width, finest])
            within = within[:, width:, width:]
        return blocks + [self._border_inverse(t, t) for t in structure.outside]
