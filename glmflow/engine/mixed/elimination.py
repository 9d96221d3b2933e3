"""An order in which to eliminate the nodes of a sparse symmetric matrix, many at a time.

Each round takes nodes of low degree of which no two are neighbours, so its arithmetic is a few operations on
whole arrays. On a series that is cyclic reduction, and on a tree it is the contraction of Miller & Reif
(1985): the rounds grow as the logarithm of the nodes, and all their work as the nodes. SciPy's sparse LU
takes one matrix at a time, and does not give the entries of the inverse that Laplace's gradient needs.
"""

from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.mixed.structure import PAIR_COST

MOST_PAIRS = 20_000_000  # each takes 24 bytes. What is left when they run out joins the dense core.
BESIDE_DENSE = 16  # the most neighbours of a node that is eliminated where some must stay in any case
LOW_DEGREES = 1 / 3  # the share of the nodes that a round may choose from: more would fill in more
LONG_ROW = 2000  # from this length, a call for each row beats one over all their indices


class Round(NamedTuple):
    """A link joins a pivot to a neighbour. A pair is two links of one pivot, and changes the entry `across`.

    Entries are numbered as they lie in a vector: the diagonal first, and then the edges.
    """

    pivots: Index
    owners: Index  # each link's place in `pivots`
    neighbours: Index
    links: Index  # their entries
    firsts: Index  # each pair's places among the links
    seconds: Index
    across: Index


class Elimination(NamedTuple):
    """The `core` is what the rounds leave. Its edges, the `entries`, join `lower` to `higher` nodes."""

    rounds: list[Round]
    size: int  # of the vector of entries, with those that fill in
    core: Index
    lower: Index
    higher: Index
    entries: Index


def eliminate(keys: Index, stays: Mask) -> Elimination:
    """`keys` are the edges, in rising order, as lower node times nodes plus higher. Some nodes must stay."""
    nodes = len(stays)
    entries = nodes + np.arange(len(keys))
    size = nodes + len(keys)
    left = np.arange(nodes)
    rounds: list[Round] = []
    while True:
        ends = np.array(np.divmod(keys, nodes))
        is_pivot = _pivots(ends, left, stays, MOST_PAIRS - sum(len(one.across) for one in rounds))
        if not is_pivot.any():
            return Elimination(rounds, size, left, ends[0], ends[1], entries)
        pivots = np.flatnonzero(is_pivot)
        side, edges = np.nonzero(is_pivot[ends])
        own, neighbours = ends[side, edges], ends[1 - side, edges]
        order = np.argsort(own * nodes + neighbours, kind="stable")
        owners, neighbours, edges = (np.cumsum(is_pivot) - 1)[own[order]], neighbours[order], edges[order]
        firsts, seconds = _pairs(np.bincount(owners, minlength=len(pivots)))
        links = entries[edges]
        keys, entries = np.delete(keys, edges), np.delete(entries, edges)

        wanted = neighbours[firsts] * nodes + neighbours[seconds]
        merged, places = np.unique(np.r_[keys, wanted], return_inverse=True)
        numbers = np.full(len(merged), -1)
        numbers[places[: len(keys)]] = entries
        numbers[numbers < 0] = size + np.arange(len(merged) - len(keys))
        size += len(merged) - len(keys)
        rounds.append(Round(pivots, owners, neighbours, links, firsts, seconds, numbers[places[len(keys) :]]))
        keys, entries, left = merged, numbers, left[~is_pivot[left]]


def _pivots(ends: Index, left: Index, stays: Mask, spare_pairs: int) -> Mask:
    """Those of low degree that come before all their neighbours. Along a series, that is every other one."""
    nodes = len(stays)
    degrees = np.bincount(ends.ravel(), minlength=nodes)
    most = BESIDE_DENSE if stays.any() else len(left) / np.sqrt(PAIR_COST)
    free = left[~stays[left] & ((degrees[left] <= most) | (degrees[left] == 0))]
    is_pivot = np.zeros(nodes, bool)
    if not len(free):
        return is_pivot
    free = free[degrees[free] <= max(np.quantile(degrees[free], LOW_DEGREES, method="higher"), 2)]
    places = np.arange(len(free))
    scrambled = places * 2654435761 % 2**32  # Knuth's hash: neighbours that tie must not queue up in a row
    priority = np.full(nodes, np.iinfo(np.int64).max)
    priority[free] = (2 * degrees[free] + places % 2) * 2**32 + scrambled
    is_pivot[free] = True
    is_pivot[np.where(priority[ends[0]] > priority[ends[1]], ends[0], ends[1])] = False
    chosen = degrees[is_pivot]
    return is_pivot & (chosen @ (chosen - 1) <= 2 * spare_pairs)


def _pairs(sizes: Index) -> tuple[Index, Index]:
    """Every two places, the earlier first, within consecutive runs of these `sizes`."""
    starts = np.repeat(np.cumsum(sizes) - sizes, sizes)
    before = np.arange(len(starts)) - starts
    later = np.repeat(np.arange(len(starts)), before)
    return np.arange(len(later)) - np.repeat(np.cumsum(before) - before - starts, before), later


def subtract_at(values: Array, places: Index, amounts: Array) -> None:
    """In place, along the last axis of contiguous `values`. `places` may repeat."""
    if not amounts.size:
        return
    rows = values.reshape(-1, values.shape[-1])
    if len(places) >= LONG_ROW or len(rows) == 1:
        for row, own in zip(rows, amounts.reshape(len(rows), len(places)), strict=True):
            np.subtract.at(row, places, own)
    else:
        cells = places + values.shape[-1] * np.arange(len(rows))[:, None]
        np.subtract.at(rows.reshape(-1), cells.ravel(), amounts.ravel())
