"""Candidates that only add parameters to a better one (Arnold 2010; Richards 2008)."""

import numpy as np

from glmflow.arrays import Array, Index, Mask, chunks
from glmflow.candidates.comparison import Comparison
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
    if isinstance(subsets := comparison.blocks[-1].members, Subsets):
        own = slice(len(comparison.named), None)
        found = _best_below(subsets, place[own], order - len(comparison.named))
        search(dredged, len(comparison.named) + np.flatnonzero(found < 0))
        # A subset of the same size spans the same space: its extra term was aliased.
        sizes = np.r_[parameters[order], np.inf]
        smaller = np.where(sizes[found] < parameters[own], found, len(order))
        best_inside[own] = np.minimum(best_inside[own], smaller)
    is_outranked = (best_inside < place) & (place < len(order))
    return np.where(is_outranked, np.r_[order, -1][best_inside], -1)


def _best_below(subsets: Subsets, place: Index, members_by_place: Index) -> Index:
    """The best place among the subsets of the terms that each member spans, in time linear in their number.

    Any allowed subset of an allowed one is reached by removing a term at a time through allowed ones,
    so each size needs only the answers for the size below. -1 marks a member that needs a full search.
    """
    unranked = len(members_by_place)
    present = np.concatenate([subsets.present, subsets.repeats])
    best = np.r_[place, np.full(len(subsets.repeats) + 1, unranked)]
    lookup = SubsetLookup(present)
    sizes = np.count_nonzero(present, axis=1)
    for size in range(1, int(sizes.max()) + 1):
        layer = np.flatnonzero(sizes == size)
        for weight, held in zip(lookup.weights, present[layer].T, strict=True):
            holders = layer[held]
            best[holders] = np.minimum(best[holders], best[lookup.find(lookup.codes[holders] - weight)])
    own = best[: len(subsets)]
    if subsets.design.columns.full_rank and subsets.coded_alike:
        return np.asarray(own)
    masks = subsets.masks(np.arange(len(subsets)))
    spanned = subsets.design.columns.spanned(masks)
    own = np.minimum(own, best[lookup.find(lookup.encode(_spanned_terms(subsets, spanned)))])
    # R may code a term by fewer columns beside another one, and a subset of the terms is then not nested.
    return np.where(np.any(masks[np.r_[members_by_place, 0][own]] & ~spanned, axis=1), -1, own)


def _spanned_terms(subsets: Subsets, spanned: Mask) -> Mask:
    terms = subsets.present.copy()
    for coded in subsets.coded:
        if coded.term is not None:
            terms[:, subsets.terms.index(coded.term)] |= np.all(spanned[:, coded.columns], axis=1)
    return terms
