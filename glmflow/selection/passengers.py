"""Candidates that only add parameters to a better one (Arnold 2010; Richards 2008)."""

import numpy as np

from glmflow.arrays import Index
from glmflow.selection.nesting import Nesting
from glmflow.selection.ranking import Ranking


def extended(ranking: Ranking, nesting: Nesting) -> Index:
    """For each candidate, the number of the best of the better ones nested in it, or -1."""
    extends = np.full(len(ranking.comparison), -1)
    for ranked in (one.ranked for one in ranking.sets if len(one.ranked)):
        better = np.triu(nesting.inside(ranked, ranked), 1)
        extends[ranked] = np.where(better.any(axis=0), ranked[better.argmax(axis=0)], -1)
    return extends
