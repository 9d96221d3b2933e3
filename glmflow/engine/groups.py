"""Cut a batch into groups that are cheap to fit together."""

from collections.abc import Iterator

import numpy as np

from glmflow.arrays import Index, Mask, chunks
from glmflow.engine.model_matrix import distinct_rows
from glmflow.engine.objective import SHARING_MEMBERS
from glmflow.engine.problem import Batch, Problem

LARGEST_GROUP = 4096  # more members would share one set-up, but their covariances fill the memory
GROUP_OVERHEAD_NS = 3e6  # what a group costs whatever its size, which a split must save
USUAL_PASSES = 4  # over the rows, in a fit from a warm start


def groups(problem: Problem, batch: Batch, ill_conditioned: Mask) -> Iterator[tuple[Index, bool]]:
    """Members to fit together, and whether they share one mask whose columns must be made orthogonal."""
    own_rows = batch.weights is not None or batch.responses is not None
    passes = int(own_rows) if problem.is_least_squares else USUAL_PASSES
    for sound in chunks(np.flatnonzero(~ill_conditioned), LARGEST_GROUP):
        for group in _cheapest_split(batch.masks, sound, len(problem.y), passes)[1]:
            yield group, False
    if ill_conditioned.any():
        which_mask = distinct_rows(batch.masks[ill_conditioned])[1]
        order = np.argsort(which_mask, kind="stable")
        changes = np.flatnonzero(np.diff(which_mask[order])) + 1
        for group in np.split(np.flatnonzero(ill_conditioned)[order], changes):
            yield group, True


def rough_seconds(problem: Problem, width: int | None = None, own_rows: bool = False) -> float:
    """A guess from sizes alone at one member's cost in a large batch, if it has `width` coefficients."""
    passes = int(own_rows) if problem.is_least_squares else USUAL_PASSES * len(problem.predictors)
    return _member_ns(len(problem.y), width or problem.size, passes, sharing=True) / 1e9


def _member_ns(rows: int, width: int, passes: int, sharing: bool) -> float:
    each_row = 4 + width**2 * (0.03 if sharing else 0.1)  # the family's derivatives, then the Hessian
    factorising = (passes + 1) * width**3 / 4
    return passes * rows * each_row + factorising + 1000


def _cheapest_split(masks: Mask, members: Index, rows: int, passes: int) -> tuple[float, list[Index]]:
    """A group pays for every column that any member uses, so halving it can pay. Costs are rough, in ns."""
    these = masks[members]
    width = int(these.any(axis=0).sum())
    sharing = len(members) >= SHARING_MEMBERS
    setup = GROUP_OVERHEAD_NS + rows * width * (4 + (width if sharing else 0))
    whole = setup + len(members) * _member_ns(rows, width, passes, sharing)
    if whole < 2 * GROUP_OVERHEAD_NS or these.sum(axis=1).min() == width:
        return whole, [members]
    first, second = np.array_split(members, 2)
    first_cost, first_groups = _cheapest_split(masks, first, rows, passes)
    second_cost, second_groups = _cheapest_split(masks, second, rows, passes)
    if first_cost + second_cost < whole:
        return first_cost + second_cost, first_groups + second_groups
    return whole, [members]
