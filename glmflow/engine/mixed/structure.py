"""The sparsity pattern of H = P + A'WA, and the order in which to eliminate its effects.

Factors that are nested in one another form a chain. Its effects are eliminated one at a time, the finest
first and all levels at once, which fills in nothing. All other effects form the border, whose Schur
complement is one dense matrix.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.engine.linalg import diagonals
from glmflow.engine.mixed.grouping import Grouping
from glmflow.engine.random_effect import RandomEffect

PAIR_COST = 100  # of a product reached through an index, in products inside a matrix multiplication


class Pairs(NamedTuple):
    """Every two links of one level, in the order of the border's rows, so that its memory is read in turn."""

    later: Index  # each stands for a run of pairs
    counts: Index  # the lengths of those runs
    starts: Index
    earlier: Index  # for each pair
    cells: Index  # its place below the border's diagonal


class Links:
    """The entries of a sparse matrix from the levels of a factor in the chain to the border's columns."""

    def __init__(self, levels: Index, columns: Index, shape: tuple[int, int]) -> None:
        self.shape = shape
        self.level = Grouping(levels, shape[0])  # the entries, by their row
        self.column = Grouping(columns, shape[1])
        # Whether to visit pairs of entries, or to fill in the zeros and multiply dense matrices.
        self._by_pairs = PAIR_COST * np.sum(self.level.sizes**2) < shape[0] * shape[1] ** 2

    @cached_property
    def _pairs(self) -> Pairs:
        order = np.lexsort((self.column.codes, self.level.codes))
        sizes = self.level.sizes
        first_of_level = np.repeat(np.cumsum(sizes) - sizes, sizes)
        before = np.arange(len(order)) - first_of_level  # the entries of its level that precede each
        places = np.argsort(self.column.codes[order], kind="stable")
        places = places[before[places] > 0]
        counts = before[places]
        starts = np.cumsum(counts) - counts
        earlier = order[np.arange(counts.sum()) - np.repeat(starts - first_of_level[places], counts)]
        later = order[places]
        cells = np.repeat(self.column.codes[later] * self.shape[1], counts) + self.column.codes[earlier]
        return Pairs(later, counts, starts, earlier, cells)

    def _dense(self, values: Array) -> Array:
        dense = np.zeros((len(values), *self.shape))
        dense[:, self.level.codes, self.column.codes] = values
        return dense

    def subtract_gram(self, border: Array, a: Array, b: Array) -> None:
        """Take A'B, which is symmetric, from the lower triangle of `border`."""
        if not self._by_pairs:
            border -= self._dense(a).mT @ self._dense(b)
            return
        later, counts, _, earlier, cells = self._pairs
        for matrix, left, right in zip(border, a, b, strict=True):
            products = right.take(earlier)
            products *= left[later].repeat(counts)
            np.subtract.at(matrix.reshape(-1), cells, products)
        diagonals(border)[...] -= self.column.sum(a * b)

    def times(self, values: Array, lower: Array) -> Array:
        """The sparse matrix times a symmetric one, given by its lower triangle, at the same entries."""
        if not self._by_pairs:
            whole = lower + np.tril(lower, -1).mT
            return np.asarray((self._dense(values) @ whole)[:, self.level.codes, self.column.codes])
        later, counts, starts, earlier, cells = self._pairs
        products = values * self.column.spread(diagonals(lower))
        for product, matrix, own in zip(products, lower, values, strict=True):
            between = matrix.take(cells)
            product[later] += np.add.reduceat(between * own.take(earlier), starts)
            between *= own[later].repeat(counts)
            np.add.at(product, earlier, between)
        return products


class Merge(NamedTuple):
    """How a finer factor's levels, and its links to the border, fall into those of the next in the chain."""

    levels: Grouping
    links: Grouping


@dataclass(frozen=True, eq=False)
class ChainStep:
    """One effect of the chain. `merge` is given where it is the first of a coarser factor."""

    span: slice
    links: Links
    merge: Merge | None


@dataclass(frozen=True, eq=False)
class BorderBlock:
    """The rows grouped by the levels of two terms, and each group's (i, j, groups) place in the border."""

    cells: Grouping
    rows: Index
    columns: Index


class Pattern(ABC):
    """The terms are the random effects in the order `order`, then `dense` columns that all rows share.

    The rows are taken in the order `rows`. The vector of all effects holds each term's (effects, levels).
    """

    order: list[int]
    rows: Index
    groupings: list[Grouping]
    border: slice  # the effects that are eliminated last, as one dense matrix
    dense_side: int  # of one dense matrix as large as all that the factorisation holds
    matrix_cells: int  # roughly, in one member's factorisation

    def _lay_out(self, widths: list[int], dense: int) -> None:
        self.widths = widths
        if dense:
            self.groupings.append(Grouping(np.zeros(len(self.rows), np.intp), 1))
            self.widths.append(dense)
        sizes = (width * grouping.count for width, grouping in zip(self.widths, self.groupings, strict=True))
        ends = list(accumulate(sizes, initial=0))
        self.spans = [slice(*pair) for pair in pairwise(ends)]
        self.size = ends[-1]

    @abstractmethod
    def by_level(self, position: int, values: Array, unseen: Array | float = 0) -> Array:
        """A term's `values` (..., levels) by its given codes. One with no rows may be `unseen`."""


class SparsityPattern(Pattern):
    """Where the levels of every term are independent."""

    def __init__(self, effects: Sequence[RandomEffect], rows: int, dense: int) -> None:
        chain = longest_chain(effects)
        self.order = chain + [t for t in range(len(effects)) if t not in chain]
        self.chained = len(chain)  # the terms in the chain; those in the border are `outside`
        self.rows = np.lexsort([effects[t].codes for t in chain]) if chain else np.arange(rows)
        self.groupings = []
        self._counts = [effects[t].levels for t in self.order]
        self.levels: list[Index] = []  # the given code of each level
        for t in self.order:
            # Levels are numbered as they appear, so that each one's rows are a run wherever they can be.
            codes = effects[t].codes[self.rows]
            given, first, codes = np.unique(codes, return_index=True, return_inverse=True)
            appearance = np.argsort(first)
            self.levels.append(given[appearance])
            self.groupings.append(Grouping(np.argsort(appearance)[codes], len(given)))
        self._lay_out([len(effects[t].columns) for t in self.order], dense)
        self.border = slice(self.spans[self.chained - 1].stop if chain else 0, self.size)
        self.border_size = self.dense_side = self.size - self.border.start
        self.matrix_cells = self.border_size * (
            self.border_size + sum(own.count for own in self.groupings[:1])
        )
        self.outside = range(self.chained, len(self.widths))
        self.border_blocks = {
            (s, t): self._border_block(s, t) for s in self.outside for t in self.outside if t <= s
        }
        self.couplings: list[Grouping] = []  # the rows by finest level and by each outside term's level
        self.eliminations = self._eliminations() if chain else []

    def by_level(self, position: int, values: Array, unseen: Array | float = 0) -> Array:
        given = np.zeros((*values.shape[:-1], self._counts[position])) + unseen
        given[..., self.levels[position]] = values
        return given

    def _places(self, term: int, levels: Index) -> Index:
        """(effects, levels): positions in the border."""
        first = self.spans[term].start - self.border.start
        return np.asarray(first + np.arange(self.widths[term])[:, None] * self.groupings[term].count + levels)

    def _border_block(self, s: int, t: int) -> BorderBlock:
        cells, ours, theirs = Grouping.of_pairs(self.groupings[s].codes, self.groupings[t].codes)
        return BorderBlock(cells, self._places(s, ours)[:, None], self._places(t, theirs)[None])

    def _eliminations(self) -> list[ChainStep]:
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
                merge = Merge(Grouping(parents, grouping.count), merged)
            links = Links(levels, columns, (grouping.count, self.border_size))
            for first in range(self.spans[t].start, self.spans[t].stop, grouping.count):
                steps.append(ChainStep(slice(first, first + grouping.count), links, merge))
                merge = None
        return steps


@lru_cache(maxsize=2)
def structure_of(effects: tuple[RandomEffect, ...], rows: int, dense: int) -> Pattern:
    """The last two are kept: a problem's refits ask in turn for ML's and for REML's."""
    if any(effect.correlation for effect in effects):
        from glmflow.engine.mixed.graph import GraphPattern

        return GraphPattern(effects, rows, dense)
    return SparsityPattern(effects, rows, dense)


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
    """The side of the dense Schur complement, whose cube is the cost of a factorisation."""
    return _count(effects, range(len(effects))) - _count(effects, longest_chain(effects))


def _count(effects: Sequence[RandomEffect], terms: Sequence[int]) -> int:
    return sum(effects[t].levels * len(effects[t].columns) for t in terms)
