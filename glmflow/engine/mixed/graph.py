"""The sparsity pattern of H = P + A'WA where P is not diagonal, as some term's levels are correlated.

Each effect is a node of a graph. Rows join the effects that they share, and a series or a tree joins each of
its nodes to its parent. `elimination` removes all that it cheaply can. The rest, with every place of a
spatial term, is the core: a dense matrix for each connected part. Columns that all rows share come last.
"""

from collections.abc import Sequence
from math import isqrt
from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.engine.correlation import DenseCorrelation, MarkovCorrelation
from glmflow.engine.mixed.elimination import Elimination, eliminate
from glmflow.engine.mixed.grouping import Grouping
from glmflow.engine.mixed.structure import Pattern
from glmflow.engine.random_effect import RandomEffect


class Meeting(NamedTuple):
    """The rows grouped by the levels of two terms, and each group's (i, j, groups) entry of H."""

    cells: Grouping
    entries: Index


class CoreStack(NamedTuple):
    """The core's parts of one size. Each edge within them is an entry of H, and a cell below a diagonal."""

    nodes: Index  # (parts, size)
    entries: Index
    cells: tuple[Index, Index, Index]


class GraphPattern(Pattern):
    """A term's levels are its correlation's nodes, of which some may have no rows."""

    def __init__(self, effects: Sequence[RandomEffect], rows: int, dense: int) -> None:
        self.order = sorted(range(len(effects)), key=lambda t: -effects[t].levels)
        self.correlations = [effects[t].correlation for t in self.order]
        self._nodes = [_nodes_of(effects[t]) for t in self.order]
        codes = [nodes[effects[t].codes] for t, (nodes, _) in zip(self.order, self._nodes, strict=True)]
        self.rows = np.argsort(codes[0], kind="stable")
        self.groupings = [
            Grouping(own[self.rows], count) for own, (_, count) in zip(codes, self._nodes, strict=True)
        ]
        self._lay_out([len(effects[t].columns) for t in self.order], dense)
        self.border = slice(self.size - dense, self.size)
        self.elimination = self._eliminated()
        self._stack_core()
        self.dense_side = isqrt(self.core_cells) + dense
        self.matrix_cells = self.elimination.size + self.core_cells + dense * self.size

    def by_level(self, position: int, values: Array, unseen: Array | float = 0) -> Array:
        return values[..., self._nodes[position][0]]

    def from_levels(self, position: int, values: Array) -> Array:
        """The transpose of `by_level`."""
        return Grouping(*self._nodes[position]).sum(values)

    def _eliminated(self) -> Elimination:
        """Also sets `meetings`, and `branches`: the entry from each node that has a parent to that parent."""
        size = self.border.start
        cells, ends = {}, {}
        for s, ours in enumerate(self.groupings[: len(self.order)]):
            for t, theirs in enumerate(self.groupings[:s]):
                cells[s, t], own, other = Grouping.of_pairs(ours.codes, theirs.codes)
                ends[s, t] = self._places(s, own)[:, None], self._places(t, other)[None]
            cells[s, s], own = ours, self._places(s, np.arange(ours.count))
            ends[s, s] = own[:, None], own[None]
        stays = np.zeros(size, bool)
        branches = {}
        for t, correlation in enumerate(self.correlations):
            stays[self.spans[t]] = isinstance(correlation, DenseCorrelation)
            if isinstance(correlation, MarkovCorrelation):
                children = np.flatnonzero(correlation.parents >= 0)
                branches[t] = self._places(t, children)[0], self._places(t, correlation.parents[children])[0]

        def keys_of(a: Index, b: Index) -> Index:
            return np.asarray(np.minimum(a, b) * size + np.maximum(a, b))

        edges = [keys_of(a, b)[a != b] for a, b in (*ends.values(), *branches.values())]
        keys = np.sort(np.concatenate(edges))
        keys = keys[np.diff(keys, prepend=-1) != 0]

        def entries_of(a: Index, b: Index) -> Index:
            return np.where(a == b, a, size + np.searchsorted(keys, keys_of(a, b)))

        self.meetings = {pair: Meeting(cells[pair], entries_of(*own)) for pair, own in ends.items()}
        self.branches = {t: entries_of(*own) for t, own in branches.items()}
        return eliminate(keys, stays)

    def _places(self, term: int, levels: Index) -> Index:
        """(effects, levels): positions in the vector of all effects."""
        first = self.spans[term].start
        return first + np.arange(self.widths[term])[:, None] * self.groupings[term].count + levels

    def _stack_core(self) -> None:
        """Sets `stacks`, and each core node's `place`: its stack, its part in that, and its row there."""
        core, lower, higher, entries = self.elimination[2:]
        parts = self._parts()
        order = core[np.argsort(parts[core], kind="stable")]
        _, firsts, sizes = np.unique(parts[order], return_index=True, return_counts=True)
        self.place = np.zeros((3, self.border.start), np.intp)
        self.stacks: list[CoreStack] = []
        self.core_cells = int(sizes @ sizes)
        for number, size in enumerate(np.unique(sizes)):
            nodes = order[firsts[sizes == size][:, None] + np.arange(size)]
            self.place[0, nodes] = number
            self.place[1:, nodes] = np.indices(nodes.shape)
            own = np.isin(lower, nodes)
            cells = self.place[1, lower[own]], self.place[2, higher[own]], self.place[2, lower[own]]
            self.stacks.append(CoreStack(nodes, entries[own], cells))

    def _parts(self) -> Index:
        """For each node of the core, the lowest that it is connected to."""
        parts = np.arange(self.border.start)
        for span, correlation in zip(self.spans, self.correlations, strict=False):
            for stack in correlation.stacks if isinstance(correlation, DenseCorrelation) else ():
                parts[span.start + stack] = span.start + stack[:, :1]
        ends = np.array([self.elimination.lower, self.elimination.higher])
        while (parts[ends[0]] != parts[ends[1]]).any():
            np.minimum.at(parts, parts[ends].max(axis=0), parts[ends].min(axis=0))
            while (parts != parts[parts]).any():
                parts = parts[parts]
        return parts


def _nodes_of(effect: RandomEffect) -> tuple[Index, int]:
    """Each level's node, and the number of nodes."""
    if isinstance(correlation := effect.correlation, MarkovCorrelation):
        return correlation.nodes, len(correlation.parents)
    return np.arange(effect.levels), effect.levels
