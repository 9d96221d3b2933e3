"""The curvature of the effects, H = P + A'WA, factorised for each member.

H's inverse is found only where a row's own effects meet, by the recurrence of Takahashi, Fagan & Chin
(1973), as given by Erisman & Tinney (1975), Communications of the ACM 18, 177-179.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array
from glmflow.engine.mixed.structure import Structure

LARGE_BORDER = 200  # from this size, LAPACK's triangular routines repay their import


class Pivot(NamedTuple):
    """An effect's pivot at each level, and its multipliers for the later chain and for the border."""

    value: Array
    chain: Array
    border: Array


class Border:
    """Dense symmetric matrices, given by their lower triangles, which are overwritten."""

    def __init__(self, matrices: Array) -> None:
        self._large = matrices.shape[-1] >= LARGE_BORDER
        self.definite = np.ones(len(matrices), bool)
        self.lower = self._large_cholesky(matrices) if self._large else self._small_cholesky(matrices)
        self.definite &= np.isfinite(np.einsum("mii->m", self.lower))
        self.lower[~self.definite] = np.eye(matrices.shape[-1]) if not self.definite.all() else 0
        self.log_determinant = 2 * np.log(np.einsum("mii->mi", self.lower)).sum(axis=1)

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
    def _whiten(self) -> Array:
        return np.asarray(np.linalg.inv(self.lower))

    def solve(self, vectors: Array) -> Array:
        if not self._large:
            return vectors @ self._whiten.mT @ self._whiten
        from scipy.linalg.lapack import dpotrs

        return np.array([dpotrs(lower.T, own.T)[0].T for lower, own in zip(self.lower, vectors, strict=True)])

    @cached_property
    def inverse(self) -> Array:
        """Its lower triangle."""
        if not self._large:
            return np.tril(self._whiten.mT @ self._whiten)
        from scipy.linalg.lapack import dpotri

        inverse = self.lower.copy()
        for matrix in inverse:
            dpotri(matrix.T, overwrite_c=True)
        return inverse

    def last_root(self, size: int) -> Array:
        """A root of the last `size` rows and columns of the inverse."""
        first = self.lower.shape[-1] - size
        return np.asarray(np.linalg.inv(self.lower[:, first:, first:]).mT)


class Factor:
    """`loadings` holds each term's (members, effects, rows) of A. `prior` is P's diagonal in the border."""

    def __init__(self, structure: Structure, loadings: Sequence[Array], weights: Array, prior: Array) -> None:
        self.structure, self.loadings = structure, loadings
        members, size = len(loadings[0]), structure.border_size
        border = np.zeros((members, size, size))
        for (s, t), meeting in structure.meetings.items():
            border[:, meeting.rows, meeting.columns] = meeting.cells.cross(loadings[s], loadings[t], weights)
        np.einsum("mii->mi", border)[...] += prior
        self.pivots = self._eliminate_chain(weights, border) if structure.chained else []
        self.border = Border(border)
        logs = sum(np.log(pivot.value).sum(axis=1) for pivot in self.pivots)
        self.log_determinant = self.border.log_determinant + logs
        self.definite = self.border.definite & np.isfinite(self.log_determinant)

    @cached_property
    def _chain(self) -> Array:
        """The loadings of the whole chain."""
        own = self.loadings[: self.structure.chained]
        rows = max(a.shape[-1] for a in own)
        if len(own) == 1:
            return own[0]
        return np.concatenate([np.broadcast_to(a, (*a.shape[:2], rows)) for a in own], axis=1)

    def _eliminate_chain(self, weights: Array, border: Array) -> list[Pivot]:
        structure, a = self.structure, self._chain
        front = structure.groupings[0].cross(a, a, weights)
        coupling = np.zeros((*a.shape[:2], 0))
        for t, cells in zip(structure.outside, structure.couplings, strict=True):
            crossed = cells.cross(a, self.loadings[t], weights)
            coupling = np.concatenate([coupling, crossed.reshape(*a.shape[:2], -1)], axis=2)
        pivots = []
        for step in structure.steps:
            if step.merge:
                front, coupling = step.merge[0].sum(front), step.merge[1].sum(coupling)
            value, row, outward = front[:, 0, 0] + 1, front[:, 0, 1:], coupling[:, 0]
            if structure.border_size:
                outward = outward / step.links.level.spread(value)
                step.links.subtract_gram(border, outward, coupling[:, 0])
                coupling = coupling[:, 1:] - step.links.level.spread(row) * outward[:, None]
            pivots.append(Pivot(value, row / value[:, None], outward))
            front = front[:, 1:, 1:] - row[:, :, None] * pivots[-1].chain[:, None]
        return pivots

    def solve(self, vectors: Array) -> Array:
        """H's inverse times each of (members, any, effects)."""
        structure, solved = self.structure, vectors.copy()
        border, steps = solved[..., structure.border], list(zip(structure.steps, self.pivots, strict=True))
        carried = np.zeros((*vectors.shape[:2], len(steps), structure.groupings[0].count))
        for step, pivot in steps:
            carried = step.merge[0].sum(carried) if step.merge else carried
            own = solved[..., step.span]
            own += carried[:, :, 0]
            carried = carried[:, :, 1:] - pivot.chain[:, None] * own[:, :, None]
            if structure.border_size:
                border -= step.links.column.sum(pivot.border[:, None] * step.links.level.spread(own))
        if structure.border_size:
            border[...] = self.border.solve(border)
        known = carried
        for step, pivot in reversed(steps):
            own = solved[..., step.span]
            own /= pivot.value[:, None]
            own -= (pivot.chain[:, None] * known).sum(axis=2)
            if structure.border_size:
                own -= step.links.level.sum(pivot.border[:, None] * step.links.column.spread(border))
            known = np.concatenate([own[:, :, None], known], axis=2)
            known = step.merge[0].spread(known) if step.merge else known
        return solved

    def _chain_inverse(self) -> tuple[Array, Array]:
        """At each finest level, the inverse among the chain's effects, and from them to the border."""
        members, last = len(self.definite), self.structure.steps[-1].links
        within = np.zeros((members, 0, 0, last.shape[0]))
        outward = np.zeros((members, 0, len(last.level.codes)))
        for step, pivot in zip(self.structure.steps[::-1], self.pivots[::-1], strict=True):
            links, known = step.links, within
            row, own = -(pivot.chain[:, :, None] * known).sum(axis=1), 1 / pivot.value
            if self.structure.border_size:
                row -= links.level.sum(pivot.border[:, None] * outward)
                to_border = -(links.level.spread(pivot.chain) * outward).sum(axis=1)
                to_border -= links.times(pivot.border, self.border.inverse)
                own -= links.level.sum(pivot.border * to_border)
                outward = np.concatenate([to_border[:, None], outward], axis=1)
            within = np.empty((members, row.shape[1] + 1, row.shape[1] + 1, links.shape[0]))
            within[:, 0, 0] = own - (pivot.chain * row).sum(axis=1)
            within[:, 0, 1:], within[:, 1:, 0], within[:, 1:, 1:] = row, row, known
            if step.merge:
                within, outward = step.merge[0].spread(within), step.merge[1].spread(outward)
        return within, outward

    def _border_inverse(self, s: int, t: int) -> Array:
        meeting = self.structure.meetings[s, t]
        rows, columns = np.maximum(meeting.rows, meeting.columns), np.minimum(meeting.rows, meeting.columns)
        return self.border.inverse[:, rows, columns]

    def inverse_times_rows(self) -> list[Array]:
        """H's inverse times each row of A, at that row's own effects: shaped as `loadings`."""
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
            products[:0] = np.split(chain, np.cumsum(structure.widths[: structure.chained - 1], dtype=int), 1)
        else:
            products = [np.zeros(a.shape) for a in loadings]
        for (s, t), meeting in structure.meetings.items():
            blocks = self._border_inverse(s, t)
            products[s] += meeting.cells.apply(blocks, loadings[t])
            if s != t:
                products[t] += meeting.cells.apply(blocks.swapaxes(1, 2), loadings[s])
        return products

    def level_covariances(self) -> list[Array]:
        """For each term, the (members, effects, effects, levels) blocks on the diagonal of H's inverse."""
        structure, blocks = self.structure, []
        within = self._chain_inverse()[0] if structure.chained else np.zeros(0)
        for grouping, width in zip(structure.groupings[: structure.chained], structure.widths, strict=False):
            finest = np.zeros(grouping.count, np.intp)
            finest[grouping.codes] = structure.groupings[0].codes
            blocks.append(within[:, :width, :width, finest])
            within = within[:, width:, width:]
        return blocks + [self._border_inverse(t, t) for t in structure.outside]
