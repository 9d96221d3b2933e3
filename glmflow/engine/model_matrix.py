"""A model matrix X that pools the columns of many models, and which of them depend on those before."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from glmflow.arrays import Array, Index, Mask, chunks, slices
from glmflow.engine.cross import Cross

if TYPE_CHECKING:
    from glmflow.engine.grouped_rows import GroupedRows

# A column is aliased when those before it leave this little of its spread (`lm`'s tolerance) or of its
# length (`glm`'s). Judging by length alone, as `lm` does, drops a time stamp for its distance from zero.
ALIASED_SPREAD = 1e-7
ALIASED_LENGTH = 1e-11
WELL_CONDITIONED = 1e-3  # cross-products lose twice these digits
QR_ROWS = 4096  # factorised at once: more would copy a long matrix whole
SWEEP_CELLS = 2**17  # of the masks' own matrices worked on at once, so that they stay in cache
WIDE = 100  # from so many columns, sparse products and searches without a Hessian repay their set-up
SPARSE_SHARE = 0.05  # of the cells that are not zero: with more, dense products are as quick


@dataclass(frozen=True, eq=False)
class ModelMatrix:
    """`values` is X transposed, (columns, rows), so that each column is contiguous."""

    values: Array

    is_factored = False
    is_sparse = False

    @staticmethod
    def of(values: Array) -> "ModelMatrix":
        """In sparse form too, if it is wide and mostly zeros."""
        if len(values) >= WIDE and len(nonzero := np.flatnonzero(values != 0)) <= SPARSE_SHARE * values.size:
            from glmflow.engine.sparse_matrix import from_values

            return from_values(values, nonzero)
        return ModelMatrix(values)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def rows(self) -> int:
        return int(self.values.shape[1])

    def block(self, columns: Index, rows: slice | Index = slice(None)) -> Array:
        """Part of `values`. A `FactoredMatrix` answers this, and the next few, without forming them all."""
        return self.values[columns, rows] if isinstance(rows, slice) else self.values[np.ix_(columns, rows)]

    def times(self, beta: Array, rows: slice | Index = slice(None)) -> Array:
        """X beta as (..., rows), from (..., columns)."""
        return np.asarray(beta @ self.values[:, rows])

    def transposed_times(self, scores: Array, rows: slice = slice(None)) -> Array:
        """X' scores as (members, columns), from (members, rows)."""
        return scores @ self.values[:, rows].T

    def cross(self, other: "ModelMatrix", shared: bool) -> Cross:
        """What makes X'W times `other`, for many W."""
        return Cross(self.values, other.values, shared)

    def transformed(self, chosen: Index, change: Array) -> "ModelMatrix":
        """The `chosen` columns, which are in order, times `change`."""
        are_leading = len(chosen) and chosen[-1] == len(chosen) - 1  # and so need no copy
        return ModelMatrix(change.T @ (self.values[: len(chosen)] if are_leading else self.values[chosen]))

    def take(self, rows: Index) -> "ModelMatrix":
        return ModelMatrix(self.values.take(rows, axis=1))

    def only(self, chosen: Index) -> "ModelMatrix":
        return ModelMatrix(self.values[chosen])

    def gram(self, weights: Array) -> Array:
        """X'WX."""
        gram = np.zeros((len(self), len(self)))
        for rows in slices(self.rows, QR_ROWS):
            block = self.block(np.arange(len(self)), rows)
            gram += (block * weights[rows]) @ block.T
        return gram

    def squared_lengths(self, columns: Index, root: Array) -> Array:
        """Of each row of these `columns` times `root` (columns, any)."""
        parts = (root.T @ self.block(columns, rows) for rows in slices(self.rows, QR_ROWS))
        return np.concatenate([np.einsum("ji,ji->i", part, part) for part in parts])

    def grouped(self, members: int = 1) -> "GroupedRows | None":
        """A form in which passes over the rows for so many `members` are quicker, if there is one."""
        return None

    @cached_property
    def intercept(self) -> int | None:
        """The position of the first column that is the same, and not zero, in every row."""
        ends = np.flatnonzero((self.values[:, 0] == self.values[:, -1]) & (self.values[:, 0] != 0))
        return next((int(j) for j in ends if (self.values[j] == self.values[j, 0]).all()), None)

    @cached_property
    def means(self) -> Array:
        return np.asarray(self.values.mean(axis=1))

    @cached_property
    def extremes(self) -> Array:
        """(2, columns): the least and the greatest value of each."""
        return np.array([self.values.min(axis=1), self.values.max(axis=1)])

    @cached_property
    def lengths(self) -> Array:
        return np.asarray(np.sqrt(np.einsum("ij,ij->i", self.values, self.values)))

    @cached_property
    def spreads(self) -> Array:
        """Each column's length once it is centred."""
        squares = self.lengths**2 - self.rows * self.means**2
        for j in np.flatnonzero(squares < 1e-6 * self.lengths**2):
            squares[j] = np.sum((self.block(np.array([j])) - self.means[j]) ** 2)
        return np.asarray(np.sqrt(squares))

    @cached_property
    def factor(self) -> Array:
        """A short matrix whose columns have the lengths and angles of the pool's: R of its QR."""
        try:
            factor = np.linalg.cholesky(self._plain_gram()).T
            if (factor.diagonal() > 30 * WELL_CONDITIONED * self.lengths).all():
                return np.asarray(factor)
        except np.linalg.LinAlgError:
            pass  # aliased or nearly so, which takes the slower QR to tell apart
        return self._factor_by_qr()

    def _plain_gram(self) -> Array:
        return self.values @ self.values.T

    def _factor_by_qr(self) -> Array:
        factor = np.zeros((len(self), len(self)))
        for rows in slices(self.rows, max(QR_ROWS, 4 * len(self))):
            block = self.block(np.arange(len(self)), rows)
            factor = np.linalg.qr(np.vstack([factor, block.T]), mode="r")  # type: ignore[assignment]
        return np.asarray(factor)

    @cached_property
    def tolerances(self) -> Array:
        """For each column, the length that must be left of it by the others if it is not to be aliased."""
        return np.maximum(ALIASED_SPREAD * self.spreads, ALIASED_LENGTH * self.lengths)

    def spanned(self, masks: Mask) -> Mask:
        """Which columns lie in the space of each mask's own."""
        if self.full_rank:
            return masks
        spanned = np.zeros(masks.shape, bool)
        sizes = masks.sum(axis=1)
        for size in np.unique(sizes):
            for members in chunks(np.flatnonzero(sizes == size), SWEEP_CELLS // len(self) ** 2):
                own = self.factor.T[np.nonzero(masks[members])[1].reshape(len(members), size)]
                basis, triangle = np.linalg.qr(own.mT)
                # Only a penalty may hold a smooth's columns apart. A QR would make up directions for them.
                least = self.tolerances[np.nonzero(masks[members])[1]].reshape(len(members), size)
                for i in np.flatnonzero((np.abs(triangle.diagonal(0, 1, 2)) <= least).any(axis=1)):
                    kept = self.independent(np.flatnonzero(masks[members[i]]))
                    basis[i] = 0
                    basis[i, :, : len(kept)] = np.linalg.qr(self.factor[:, kept])[0]
                left = self.factor - basis @ (basis.mT @ self.factor)
                spanned[members] = np.linalg.norm(left, axis=1) <= self.tolerances
        return spanned

    def independent(self, order: Index) -> Index:
        """The columns of `order` that do not depend on those before them in that order."""
        if self.full_rank:
            return order
        everything = np.ones((1, len(order)), bool)
        left = _residual_lengths(self.factor[:, order], everything, self.tolerances[order])[0]
        return order[np.flatnonzero(left)]

    @cached_property
    def full_rank(self) -> bool:
        return bool((np.abs(self.factor.diagonal()) > 1e3 * self.tolerances).all())

    def drop_aliased(self, masks: Mask, centred: bool) -> tuple[Mask, Mask]:
        """The masks without their aliased columns, and which members are ill-conditioned even so.

        `masks` is (members, columns), and `centred` says whether the solver will centre the columns.
        """
        if not len(self):
            return masks, np.zeros(len(masks), bool)
        safe = WELL_CONDITIONED * (self.spreads if centred else self.lengths)
        if (np.abs(self.factor.diagonal()) > np.maximum(safe, self.tolerances)).all():
            return masks, np.zeros(len(masks), bool)
        distinct, position = distinct_rows(masks)
        runs = slices(len(distinct), SWEEP_CELLS // (len(self) * int(distinct.sum(axis=1).max() + 1)))
        left = np.concatenate(
            [_residual_lengths(self.factor, distinct[run], self.tolerances) for run in runs]
        )
        kept = left > 0
        return kept[position], np.any(kept & (left < safe), axis=1)[position]


def distinct_rows(masks: Mask) -> tuple[Mask, Index]:
    """The distinct masks, and each member's position among them."""
    packed = np.ascontiguousarray(np.packbits(np.c_[masks, np.ones(len(masks), bool)], axis=1))
    keys = packed.view(f"V{packed.shape[1]}").ravel()
    _, first, position = np.unique(keys, return_index=True, return_inverse=True)
    return masks[first], position


def _residual_lengths(factor: Array, masks: Mask, tolerances: Array) -> Array:
    """What is left of each member's columns after those before them; 0 if absent or aliased."""
    width = int(masks.sum(axis=1).max(initial=0))
    order = np.argsort(~masks, axis=1, kind="stable")[:, :width]
    present = np.take_along_axis(masks, order, axis=1)
    basis = factor.T[order]
    lengths = np.zeros(order.shape)
    for j in range(width):
        column, before = basis[:, j, None], basis[:, :j]
        for _ in range(2):  # Gram-Schmidt is accurate when done twice
            column = column - (column @ before.mT) @ before
        length = np.sqrt((column**2).sum(axis=(1, 2)))
        kept = present[:, j] & (length > tolerances[order[:, j]])
        lengths[:, j] = length * kept
        basis[:, j] = column[:, 0] * (kept / np.where(kept, length, 1))[:, None]
    result = np.zeros(masks.shape)
    np.put_along_axis(result, order, lengths, axis=1)
    return result
