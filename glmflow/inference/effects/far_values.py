"""Telling the few values that would squash a figure from the rest."""

import numpy as np

from glmflow.arrays import Array

FEWEST = 8  # with fewer values, none can be called far from the rest
MARGIN = 0.15  # of the bulk's range: what is still held on a side that is cut


def held_range(values: Array, tail: float, reach: float, also: Array | None = None) -> Array:
    """The least and the greatest that an axis should hold, or NaN if there is no finite value.

    The bulk is `also`, and all of `values` but the share `tail`, or at least one, at each end. A side is cut
    only if its furthest value lies more than `reach` times the bulk's range outside that.
    """
    ordered = np.sort(values[np.isfinite(values)])
    needed = np.zeros(0) if also is None else also[np.isfinite(also)]
    everything = np.r_[ordered, needed]
    if not len(everything):
        return np.full(2, np.nan)
    ends = np.array([everything.min(), everything.max()])
    if len(ordered) < FEWEST:
        return ends
    spare = max(1, int(tail * len(ordered)))
    bulk = np.r_[ordered[[spare, -1 - spare]], needed]
    inner = np.array([bulk.min(), bulk.max()])
    width = inner[1] - inner[0]
    if width == 0:
        return ends
    near = everything[(everything >= inner[0] - MARGIN * width) & (everything <= inner[1] + MARGIN * width)]
    return np.where(np.abs(ends - inner) > reach * width, [near.min(), near.max()], ends)
