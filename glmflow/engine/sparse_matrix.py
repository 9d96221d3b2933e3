"""A wide model matrix that is mostly zeros, as that of a factor with many levels is."""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from glmflow.arrays import Array, Index, slices
from glmflow.engine.cross import Cross
from glmflow.engine.model_matrix import QR_ROWS, SPARSE_SHARE, ModelMatrix


class SparseMatrix(ModelMatrix):
    """`entries` is X itself, (rows, columns). `values` is formed on demand, unless it is given."""

    is_sparse = True

    def __init__(self, entries: csr_array, values: Array | None = None) -> None:
        self.entries = entries
        if values is not None:
            vars(self)["values"] = values

    def __len__(self) -> int:
        return int(self.entries.shape[1])

    @property
    def rows(self) -> int:
        return int(self.entries.shape[0])

    @cached_property
    def values(self) -> Array:
        return np.asarray(self.entries.T.toarray(order="C"))

    def _in(self, rows: slice | Index) -> csr_array:
        is_whole = isinstance(rows, slice) and len(range(self.rows)[rows]) == self.rows
        return self.entries if is_whole else self.entries[rows]

    def times(self, beta: Array, rows: slice | Index = slice(None)) -> Array:
        product = self._in(rows) @ beta.reshape(-1, len(self)).T
        return np.ascontiguousarray(product.T).reshape(*beta.shape[:-1], len(product))

    def transposed_times(self, scores: Array, rows: slice = slice(None)) -> Array:
        return np.asarray(scores @ self._in(rows))

    def transformed(self, chosen: Index, change: Array) -> ModelMatrix:
        if np.count_nonzero(change) > SPARSE_SHARE * change.size:
            return super().transformed(chosen, change)
        return _kept_sparse(self.entries[:, chosen] @ csr_array(change))

    def take(self, rows: Index) -> "SparseMatrix":
        return SparseMatrix(self.entries[rows])

    def only(self, chosen: Index) -> ModelMatrix:
        return _kept_sparse(self.entries[:, chosen])

    def gram(self, weights: Array) -> Array:
        return np.asarray((self.entries.T.multiply(weights) @ self.entries).toarray())

    def cross(self, other: ModelMatrix, shared: bool) -> Cross:
        return SparseCross(self, other)

    def squared_lengths(self, columns: Index, root: Array) -> Array:
        own, covariance = self.entries[:, columns], root @ root.T
        parts = (own[rows] for rows in slices(self.rows, QR_ROWS))
        return np.concatenate([part.multiply(part @ covariance).sum(axis=1) for part in parts])

    def _plain_gram(self) -> Array:
        return self.gram(np.ones(self.rows))

    @cached_property
    def means(self) -> Array:
        return np.asarray(self.entries.sum(axis=0) / self.rows)

    @cached_property
    def extremes(self) -> Array:
        return np.array([self.entries.min(axis=0).toarray(), self.entries.max(axis=0).toarray()])

    @cached_property
    def lengths(self) -> Array:
        return np.asarray(np.sqrt(self.entries.power(2).sum(axis=0)))


class SparseCross(Cross):
    """As `Cross`, with one sparse product for each member."""

    def __init__(self, a: SparseMatrix, b: ModelMatrix) -> None:
        self._a = a.entries
        self._b = b.entries if isinstance(b, SparseMatrix) else csr_array(b.values.T)
        self.shared = False
        self.width = len(a) * len(b)
        self.position = np.arange(self.width).reshape(len(a), len(b))

    def packed(self, weights: Array, rows: slice) -> Array:
        a, b = self._a[rows].T, self._b[rows]
        return np.array([(a.multiply(own) @ b).toarray().ravel() for own in weights])


def from_values(values: Array, nonzero: Index) -> SparseMatrix:
    """From (columns, rows), and the flat places of its entries."""
    columns, rows = np.divmod(nonzero, values.shape[1])
    return SparseMatrix(csr_array((values.flat[nonzero], (rows, columns)), shape=values.shape[::-1]), values)


def _kept_sparse(entries: csr_array) -> ModelMatrix:
    matrix = SparseMatrix(entries)
    is_sparse = 0 < entries.nnz <= SPARSE_SHARE * len(matrix) * matrix.rows
    return matrix if is_sparse else ModelMatrix(matrix.values)
