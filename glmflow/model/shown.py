"""The dredged candidates that are shown, and so are worth the refits that small samples need."""

import numpy as np

from glmflow.arrays import Index
from glmflow.candidates.reported import completed
from glmflow.candidates.shards import Arrays, prefixed
from glmflow.model.study import Study

AVERAGED_WEIGHT = 0.99
MOST_AVERAGED = 100


def complete_shown(study: Study) -> Arrays:
    """Their fits, for `with_restarts` to put in."""
    arrays: Arrays = {}
    for index, members, _ in study.comparison.by_block(_shown(study)):
        fits = study.ranking.fits[index]
        if fits.provisional is not None and len(members := members[fits.provisional[members]]):
            found = completed(study.comparison.blocks[index], fits.take(members))
            arrays |= prefixed(index, {"members": members, **found.arrays()})
    return arrays


def _shown(study: Study) -> Index:
    """Those in detail or in a test, the null and the largest, and the best of each average."""
    numbers = [*study.detailed_numbers, *(full for _, full in study.pairs)]
    for one in study.ranking.sets:
        numbers += [number for number in (one.best, one.null, one.largest) if number is not None]
    for averaged in study.averaged:
        count = int(np.searchsorted(averaged.weights.cumsum(), AVERAGED_WEIGHT)) + 1
        numbers += averaged.numbers[: min(count, MOST_AVERAGED)].tolist()
    return np.unique(np.array(numbers, np.intp))
