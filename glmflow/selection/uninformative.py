"""Candidates that only add parameters to a better one (Arnold 2010; Richards 2008)."""

import numpy as np

from glmflow.arrays import Array, Index, Mask, chunks
from glmflow.candidates.comparison import Comparison
from glmflow.candidates.dredge import subsets_of
from glmflow.candidates.scope import DredgeScope
from glmflow.candidates.subset_lookup import SubsetLookup
from glmflow.candidates.subsets import Subsets
from glmflow.selection.nesting import Nesting
from glmflow.selection.ranking import Ranking

PAIRS_AT_ONCE = 2**22


def extended(ranking: Ranking, nesting: Nesting) -> Index:
    """For each candidate, the number of the best of the better ones nested in it, or -1."""
    order = np.concatenate([one.ranked for one in ranking.sets])
    return best_nested(ranking.comparison, nesting, order, ranking.parameters)


def best_nested(comparison: Comparison, nesting: Nesting, order: Index, parameters: Array) -> Index:
    """For each candidate of `order`, the first before it there that is nested in it. Else -1."""
    place = np.full(len(comparison), len(order))
    place[order] = np.arange(len(order))
    best_inside = np.full(len(comparison), len(order))
    named = order[order < len(comparison.named)]
    dredged = order[order >= len(comparison.named)]

    def search(smaller: Index, larger: Index) -> None:
        for some in chunks(larger, PAIRS_AT_ONCE // len(smaller)) if len(smaller) else ():
            places = np.where(nesting.inside(smaller, some), place[smaller, None], len(order))
            best_inside[some] = np.minimum(best_inside[some], places.min(axis=0))

    search(named, order)
    search(dredged, named)
    if comparison.searched is not None:
        search(dredged, dredged)
    elif comparison.cells:
        own = slice(len(comparison.named), None)
        found = _best_among_subsets(comparison, nesting, place, order)
        search(dredged, len(comparison.named) + np.flatnonzero(found < 0))
        # A subset of the same size spans the same space: its extra term was aliased.
        sizes = np.r_[parameters[order], np.inf]
        smaller = np.where(sizes[found] < parameters[own], found, len(order))
        best_inside[own] = np.minimum(best_inside[own], smaller)
    is_outranked = (best_inside < place) & (place < len(order))
    return np.where(is_outranked, np.r_[order, -1][best_inside], -1)


class _BestBelow:
    """The best place among the subsets of each subset of one cell, in time linear in their number.

    Any subset in the lattice is reached from a larger one by removing a term at a time within it,
    so each size needs only the answers for the size below.
    """

    def __init__(self, comparison: Comparison, blocks: list[int], place: Index, unranked: int) -> None:
        members = [subsets_of(comparison.blocks[index]) for index in blocks]
        self.scope = members[0].scope
        lattice = members[0].listing
        self.lookup = lookup = SubsetLookup(lattice)
        self.best = best = np.full(len(lattice) + 1, unranked)
        for index, subsets in zip(blocks, members, strict=True):
            best[subsets.rows] = place[comparison.starts[index] : comparison.starts[index + 1]]
        sizes = np.count_nonzero(lattice, axis=1)
        for size in range(1, int(sizes.max()) + 1):
            layer = np.flatnonzero(sizes == size)
            for weight, held in zip(lookup.weights, lattice[layer].T, strict=True):
                holders = layer[held]
                best[holders] = np.minimum(best[holders], best[lookup.find(lookup.codes[holders] - weight)])

    def within(self, scope: DredgeScope, present: Mask) -> Index:
        """For subsets of the terms of any cell's `scope`."""
        columns = {one.key: j for j, one in enumerate(scope.terms)}
        padded = np.pad(present, ((0, 0), (0, 1)))
        own = padded[:, [columns.get(one.key, -1) for one in self.scope.terms]]
        return np.asarray(self.best[self.lookup.find(self.lookup.encode(own))])


def _best_among_subsets(comparison: Comparison, nesting: Nesting, place: Index, order: Index) -> Index:
    """For each dredged candidate, the best place of those within it, or -1 if it needs a full search."""
    cells = [_BestBelow(comparison, blocks, place, len(order)) for blocks in comparison.cells.values()]
    found = []
    for cell, blocks in zip(cells, comparison.cells.values(), strict=True):
        for index in blocks:
            subsets = subsets_of(comparison.blocks[index])
            best = _best_in_cell(comparison, subsets, cell, order)
            for other in (other for other in cells if other is not cell):
                places = other.within(cell.scope, subsets.listing[subsets.rows])
                at = np.flatnonzero(places < best)
                at = at[_can_nest(comparison, nesting, order[places[at]], index)]
                best[at] = places[at]
            found.append(best)
    return np.concatenate(found)


def _can_nest(comparison: Comparison, nesting: Nesting, numbers: Index, large: int) -> Mask:
    """Whether each would be nested in a member of the block `large` that held all its terms."""
    can = np.zeros(len(numbers), bool)
    has_intercept = comparison.blocks[large].candidate.terms.intercept
    for small, _, at in comparison.by_block(numbers):
        can[at] = (
            nesting.relation(small, large).obstacle is None
            and nesting.space(small, large).offset is None
            and comparison.blocks[small].candidate.terms.intercept <= has_intercept
        )
    return can


def _best_in_cell(comparison: Comparison, subsets: Subsets, cell: _BestBelow, order: Index) -> Index:
    """Among the subsets of the terms that each member spans."""
    own = cell.best[subsets.rows]
    if subsets.design.columns.full_rank and subsets.coded_alike:
        return np.asarray(own)
    spanned = subsets.design.columns.spanned(subsets.masks(np.arange(len(subsets))))
    own = np.minimum(own, cell.within(cell.scope, _spanned_terms(subsets, spanned)))
    # R may code a term by fewer columns beside another one, and a subset of the terms is then not nested.
    ranked = np.flatnonzero(own < len(order))
    for index, members, at in comparison.by_block(order[own[ranked]]):
        masks = comparison.blocks[index].members.masks(members)
        own[ranked[at][np.any(masks & ~spanned[ranked[at]], axis=1)]] = -1
    return np.asarray(own)


def _spanned_terms(subsets: Subsets, spanned: Mask) -> Mask:
    terms = subsets.listing[subsets.rows]
    for coded in subsets.coded:
        if coded.term is not None:
            terms[:, subsets.terms.index(coded.term)] |= np.all(spanned[:, coded.columns], axis=1)
    return terms
