"""Where the curvature of the random effects is not zero, and the order in which to eliminate them.

Factors that are nested in one another form a chain. Its effects are eliminated one at a time, the finest
first and all levels at once, which fills in nothing. All other effects form the border, one dense matrix.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.engine.mixed.grouping import Grouping
from glmflow.engine.random_effect import RandomEffect

PAIR_COST = 100  # of a product reached through an index, in products inside a matrix multiplication


class Links:
    """The entries of a sparse matrix from the levels of a factor in the chain to the border's columns."""

    def __init__(self, levels: Index, columns: Index, shape: tuple[int, int]) -> None:
        self.level, self.column, self.shape = Grouping(levels, shape[0]), Grouping(columns, shape[1]), shape
        self._by_pairs = PAIR_COST * np.sum(self.level.sizes**2) < shape[0] * shape[1] ** 2

    @cached_property
    def _pairs(self) -> tuple[Index, Index, Index]:
        """Every two entries of one level, and their cell below the border's diagonal."""
        order = np.lexsort((self.column.codes, self.level.codes))
        sizes = self.level.sizes
        first_of_level = np.repeat(np.cumsum(sizes) - sizes, sizes)
        before = np.arange(len(order)) - first_of_level
        later = np.repeat(order, before)
        earlier = order[
            np.arange(len(later)) - np.repeat(np.cumsum(before) - before - first_of_level, before)
        ]
        return later, earlier, self.column.codes[later] * self.shape[1] + self.column.codes[earlier]

    def _dense(self, values: Array) -> Array:
        dense = np.zeros((len(values), *self.shape))
        dense[:, self.level.codes, self.column.codes] = values
        return dense

    def subtract_gram(self, border: Array, a: Array, b: Array) -> None:
        """Take A'B, which is symmetric, from the lower triangle of `border`."""
        if not self._by_pairs:
            border -= self._dense(a).mT @ self._dense(b)
            return
        later, earlier, cells = self._pairs
        for matrix, left, right in zip(border, a, b, strict=True):
            np.subtract.at(matrix.reshape(-1), cells, left.take(later) * right.take(earlier))
        np.einsum("mii->mi", border)[...] -= self.column.sum(a * b)

    def times(self, values: Array, lower: Array) -> Array:
        """The sparse matrix times a symmetric one, given by its lower triangle, at the same entries."""
        if not self._by_pairs:
            whole = lower + np.tril(lower, -1).mT
            return np.asarray((self._dense(values) @ whole)[:, self.level.codes, self.column.codes])
        later, earlier, cells = self._pairs
        products = values * self.column.spread(np.einsum("mii->mi", lower))
        for product, matrix, own in zip(products, lower, values, strict=True):
            between = matrix.take(cells)
            np.add.at(product, later, between * own.take(earlier))
            np.add.at(product, earlier, between * own.take(later))
        return products


@dataclass(frozen=True, eq=False)
class Step:
    """One effect of the chain. `merge` gathers the levels, and the links, of a finer factor before it."""

    span: slice
    links: Links
    merge: tuple[Grouping, Grouping] | None


@dataclass(frozen=True, eq=False)
class Meeting:
    """The rows grouped by the levels of two terms, and each group's (i, j, groups) place in the border."""

    cells: Grouping
    rows: Index
    columns: Index


class Structure:
    """The terms are the random effects in the order `order`, then `dense` columns that all rows share.

    The rows are taken in the order `rows`. The vector of all effects holds each term's (effects, levels).
    """

    def __init__(self, effects: Sequence[RandomEffect], rows: int, dense: int) -> None:
        chain = longest_chain(effects)
        self.order = chain + [t for t in range(len(effects)) if t not in chain]
        self.chained = len(chain)
        self.rows: Index = np.lexsort([effects[t].codes for t in chain]) if chain else np.arange(rows)
        self.groupings: list[Grouping] = []
        self.levels: list[Index] = []  # the given code of each level
        for t in self.order:
            codes = effects[t].codes[self.rows]
            given, first, codes = np.unique(codes, return_index=True, return_inverse=True)
            appearance = np.argsort(first)
            self.levels.append(given[appearance])
            self.groupings.append(Grouping(np.argsort(appearance)[codes], len(given)))
        self.widths = [len(effects[t].columns) for t in self.order]
        if dense:
            self.groupings.append(Grouping(np.zeros(rows, np.intp), 1))
            self.widths.append(dense)
        sizes = (width * grouping.count for width, grouping in zip(self.widths, self.groupings, strict=True))
        ends = list(accumulate(sizes, initial=0))
        self.spans = [slice(*pair) for pair in pairwise(ends)]
        self.size, self.border = ends[-1], slice(ends[self.chained], ends[-1])
        self.border_size = self.size - self.border.start
        self.outside = range(self.chained, len(self.widths))
        self.meetings = {(s, t): self._meeting(s, t) for s in self.outside for t in self.outside if t <= s}
        self.couplings: list[Grouping] = []  # the rows by finest level and by each outside term's level
        self.steps = self._steps() if chain else []

    def _places(self, term: int, levels: Index) -> Index:
        """(effects, levels): positions in the border."""
        first = self.spans[term].start - self.border.start
        return first + np.arange(self.widths[term])[:, None] * self.groupings[term].count + levels

    def _meeting(self, s: int, t: int) -> Meeting:
        cells, ours, theirs = Grouping.of_pairs(self.groupings[s].codes, self.groupings[t].codes)
        return Meeting(cells, self._places(s, ours)[:, None], self._places(t, theirs)[None])

    def _steps(self) -> list[Step]:
        levels = columns = np.zeros(0, np.intp)
        for t in self.outside:
            cells, finest, theirs = Grouping.of_pairs(self.groupings[0].codes, self.groupings[t].codes)
            self.couplings.append(cells)
            levels = np.r_[levels, np.tile(finest, self.widths[t])]
            columns = np.r_[columns, self._places(t, theirs).ravel()]
        steps = []
        for t, grouping in enumerate(self.groupings[: self.chained]):
            merge = None
            if t:
                parents = np.zeros(self.groupings[t - 1].count, np.intp)
                parents[self.groupings[t - 1].codes] = grouping.codes
                merged, levels, columns = Grouping.of_pairs(parents[levels], columns)
                merge = Grouping(parents, grouping.count), merged
            links = Links(levels, columns, (grouping.count, self.border_size))
            for first in range(self.spans[t].start, self.spans[t].stop, grouping.count):
                steps.append(Step(slice(first, first + grouping.count), links, merge))
                merge = None
        return steps


@lru_cache(maxsize=2)
def structure_of(effects: tuple[RandomEffect, ...], rows: int, dense: int) -> Structure:
    return Structure(effects, rows, dense)


def is_nested(inner: RandomEffect, outer: RandomEffect) -> bool:
    """Whether each level of `inner` lies within one level of `outer`."""
    parents = np.zeros(inner.levels, np.intp)
    parents[inner.codes] = outer.codes
    return bool((parents[inner.codes] == outer.codes).all())


def longest_chain(effects: Sequence[RandomEffect]) -> list[int]:
    """The nested terms, finest first, that leave the fewest effects for the border."""
    chains: list[list[int]] = []
    for t in sorted(range(len(effects)), key=lambda t: -effects[t].levels):
        inner = [chain for chain in chains if is_nested(effects[chain[-1]], effects[t])]
        chains.append([*max(inner, key=lambda chain: _count(effects, chain), default=[]), t])
    return max(chains, key=lambda chain: _count(effects, chain), default=[])


def border_size(effects: Sequence[RandomEffect]) -> int:
    return _count(effects, range(len(effects))) - _count(effects, longest_chain(effects))


def _count(effects: Sequence[RandomEffect], terms: Sequence[int]) -> int:
    return sum(effects[t].levels * len(effects[t].columns) for t in terms)
