"""Weighted cross-products of two sets of columns, for many vectors of weights."""

from functools import cached_property
from itertools import pairwise

import numpy as np

from glmflow.arrays import Array, Index, Mask

PROBED_ROWS, ROWS_AT_ONCE = 512, 2**15
PRODUCT_CELLS = 2**24  # the most products to hold at once
FEW_CELLS = 2**13  # so few products cost less to make than to think about


class Cross:
    """With `shared`, the products of the columns are made once. `position` places each among the sums."""

    def __init__(self, a: Array, b: Array, shared: bool) -> None:
        self._few = len(a) * b.size <= FEW_CELLS
        self.a, self.b, self.shared = a, b, shared and not self._few
        self._products: dict[int, Array] = {}
        if self.shared:
            # A symmetric block needs only one triangle.
            meet = _meeting(a, b)
            self._pairs = np.nonzero(np.triu(meet) if a is b else meet)
            self.width = len(self._pairs[0]) + 1
            self.position: Index = np.full(meet.shape, self.width - 1)
            self.position[self._pairs] = np.arange(self.width - 1)
            self._keeps_all = self.width * a.shape[1] <= PRODUCT_CELLS
            i, j = self._pairs
            follows = (np.diff(i, prepend=-1) == 0) & (np.diff(j, prepend=-2) == 1)
            edges = [*np.flatnonzero(~follows).tolist(), len(i)]
            self._runs = [(i[at], j[at], j[end - 1] + 1, at) for at, end in pairwise(edges)]
            if a is b:
                self.position.T[self._pairs] = np.arange(self.width - 1)
        else:
            self.width = len(a) * len(b)
            self.position = np.arange(self.width).reshape(len(a), len(b))

    def packed(self, weights: Array, rows: slice) -> Array:
        """(members, width) sums over `rows`, to be added up and then unpacked."""
        if self._few:
            return weights @ self._all_products[rows]
        if not self.shared:
            return np.reshape(
                self.a[:, rows] @ (self.b[:, rows] * weights[:, None, :]).mT, (len(weights), -1)
            )
        if rows.start not in self._products:
            spare = self._products.popitem()[1] if self._products and not self._keeps_all else None
            self._products[rows.start] = self._multiply(rows, weights.shape[1], spare)
        return weights @ self._products[rows.start].T

    @cached_property
    def _all_products(self) -> Array:
        return (self.a[:, None] * self.b).reshape(self.width, self.a.shape[1]).T

    def _multiply(self, rows: slice, count: int, spare: Array | None) -> Array:
        products = spare if spare is not None and spare.shape[1] == count else np.zeros((self.width, count))
        for i, first, stop, at in self._runs:
            np.multiply(self.a[i, rows], self.b[first:stop, rows], out=products[at : at + stop - first])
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
