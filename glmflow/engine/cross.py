"""Weighted cross-products A'WB, the blocks of a Hessian, for many diagonal W at once."""

from functools import cached_property
from itertools import pairwise

import numpy as np

from glmflow.arrays import Array, Index, Mask

PROBED_ROWS = 512  # most columns that ever meet do so within these, which spares a pass over the rest
ROWS_AT_ONCE = 2**15  # in that pass, so that no long matrix is copied whole
PRODUCT_CELLS = 2**24  # the most products to hold at once
FEW_CELLS = 2**13  # so few products cost less to make than to think about


class Cross:
    """`a` and `b` are (columns, rows). `position` (a, b) places each entry among the `width` packed sums.

    With `shared`, the products of pairs of columns are made once, and the sums of a whole batch are then
    one matrix product with its weights.
    """

    def __init__(self, a: Array, b: Array, shared: bool) -> None:
        self.a, self.b = a, b
        self._few = len(a) * b.size <= FEW_CELLS
        self.shared = shared and not self._few
        self._products: dict[int, Array] = {}  # by the first of their rows
        self.width = len(a) * len(b)
        self.position: Index = np.arange(self.width).reshape(len(a), len(b))
        if self.shared:
            self._pack_meeting_pairs()

    def _pack_meeting_pairs(self) -> None:
        """Keep only the pairs whose product is not all zero, and one triangle of a symmetric block."""
        symmetric = self.a is self.b
        meet = _meeting(self.a, self.b)
        i, j = np.nonzero(np.triu(meet) if symmetric else meet)
        self.width = len(i) + 1  # the last sum is zero, and stands for all other pairs
        self.position = np.full(meet.shape, len(i))
        self.position[i, j] = np.arange(len(i))
        if symmetric:
            self.position[j, i] = np.arange(len(i))
        self._keeps_all = self.width * self.a.shape[1] <= PRODUCT_CELLS
        # One column of `a` times consecutive columns of `b` is a single multiplication.
        follows = (np.diff(i, prepend=-1) == 0) & (np.diff(j, prepend=-2) == 1)
        edges = [*np.flatnonzero(~follows).tolist(), len(i)]
        self._runs = [(i[at], slice(j[at], j[end - 1] + 1), slice(at, end)) for at, end in pairwise(edges)]

    def packed(self, weights: Array, rows: slice) -> Array:
        """(members, width) sums over `rows`, to be added up and then unpacked."""
        if self._few:
            return weights @ self._all_products[rows]
        if not self.shared:
            weighted = self.b[:, rows] * weights[:, None, :]
            return np.reshape(self.a[:, rows] @ weighted.mT, (len(weights), -1))
        if rows.start not in self._products:
            spare = self._products.popitem()[1] if self._products and not self._keeps_all else None
            self._products[rows.start] = self._multiply(rows, weights.shape[1], spare)
        return weights @ self._products[rows.start].T

    @cached_property
    def _all_products(self) -> Array:
        return (self.a[:, None] * self.b).reshape(self.width, self.a.shape[1]).T

    def _multiply(self, rows: slice, count: int, spare: Array | None) -> Array:
        products = spare if spare is not None and spare.shape[1] == count else np.zeros((self.width, count))
        for of_a, of_b, place in self._runs:
            np.multiply(self.a[of_a, rows], self.b[of_b, rows], out=products[place])
        return np.asarray(products)

    def unpack(self, packed: Array) -> Array:
        """(a, b, members)."""
        return np.ascontiguousarray(packed.T)[self.position]


def _meeting(a: Array, b: Array) -> Mask:
    """Which columns are both non-zero in some row. Indicators of one factor never are."""
    meet = np.abs(a[:, :PROBED_ROWS]) @ np.abs(b[:, :PROBED_ROWS]).T > 0
    doubtful = np.ix_(np.flatnonzero(~meet.all(axis=1)), np.flatnonzero(~meet.all(axis=0)))
    for first in range(PROBED_ROWS, a.shape[1] if meet[doubtful].size else 0, ROWS_AT_ONCE):
        rows = slice(first, first + ROWS_AT_ONCE)
        meet[doubtful] |= np.abs(a[doubtful[0].ravel(), rows]) @ np.abs(b[doubtful[1].ravel(), rows]).T > 0
    return np.asarray(meet)
