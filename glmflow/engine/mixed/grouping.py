"""Sums within groups, and the way back from groups to their items. Items run along the last axis."""

import numpy as np

from glmflow.arrays import Array, Index


class Grouping:
    """Items numbered by group, from 0. A last axis of 1 stands for a value that every item shares."""

    def __init__(self, codes: Index, count: int) -> None:
        self.codes, self.count = codes, count
        self.sizes = np.bincount(codes, minlength=count)
        self._in_runs = bool(self.sizes.all() and (codes[1:] >= codes[:-1]).all())
        self._starts = np.cumsum(self.sizes) - self.sizes
        self._trivial = self._in_runs and count == len(codes)

    @staticmethod
    def of_pairs(first: Index, second: Index) -> tuple["Grouping", Index, Index]:
        """Items grouped by two codes at once, and the two codes of each group."""
        width = int(second.max(initial=0)) + 1
        pairs, codes = np.unique(first * width + second, return_inverse=True)
        return Grouping(codes, len(pairs)), pairs // width, pairs % width

    def sum(self, values: Array) -> Array:
        """(..., groups), from (..., items)."""
        if values.shape[-1] == 1:
            return values * self.sizes
        if self._trivial:
            return values
        if self._in_runs:
            return np.add.reduceat(values, self._starts, axis=-1)
        sums = np.empty((*values.shape[:-1], self.count))
        for index in np.ndindex(values.shape[:-1]):
            sums[index] = np.bincount(self.codes, values[index], self.count)
        return sums

    def spread(self, values: Array) -> Array:
        """(..., items), from (..., groups): each item gets its group's value."""
        if self._trivial:
            return values
        return values.repeat(self.sizes, axis=-1) if self._in_runs else values.take(self.codes, axis=-1)

    def cross(self, a: Array, b: Array, weights: Array) -> Array:
        """(members, i, j, groups): the weighted sums of a[:, i] * b[:, j]."""
        if a.shape[-1] == b.shape[-1] == 1:
            return a[:, :, None] * b[:, None] * self.sum(weights)[:, None, None]
        if self.count == 1 and a.shape[-1] == b.shape[-1]:
            return ((a * weights[:, None]) @ b.mT)[..., None]
        return self.sum((a * weights[:, None])[:, :, None] * b[:, None])

    def apply(self, blocks: Array, b: Array) -> Array:
        """(members, i, items): each item's vector b, times its group's matrix (members, i, j, groups)."""
        if b.shape[-1] == 1:
            return self.spread((blocks * b[:, None]).sum(axis=2))
        if self.count == 1:
            return blocks[..., 0] @ b
        return np.asarray(np.einsum("mijn,mjn->min", self.spread(blocks), b))
