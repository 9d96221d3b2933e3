"""Cut a batch into groups that are cheap to fit together, and find each member's aliased columns."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from glmflow.arrays import Index, Mask, chunks
from glmflow.engine.basis import can_centre
from glmflow.engine.cross import Cross
from glmflow.engine.least_squares import is_linear
from glmflow.engine.linalg import bordered_root
from glmflow.engine.model_matrix import distinct_rows
from glmflow.engine.objective import SHARING_MEMBERS, Objective
from glmflow.engine.problem import Batch, Problem

LARGEST_GROUP = 4096
LOST_WITH_ROWS = 1e-11  # of a column's sum of squares, among the rows that a member keeps
GROUP_OVERHEAD_NS = 3e6
USUAL_PASSES = 4


def screen(problem: Problem, masks: Mask) -> tuple[Mask, Mask]:
    """The masks without their aliased columns, and which members are nearly aliased even so."""
    masks, delicate, free = masks.copy(), np.zeros(len(masks), bool), np.all(masks, axis=0)
    for predictor in problem.predictors:
        if not predictor.constant:
            kept, near = predictor.columns.screen(masks[:, predictor.slots], can_centre(predictor, free))
            masks[:, predictor.slots] = kept
            delicate |= near
    return masks, delicate


def screen_rows(surface: Objective) -> Batch:
    """The batch without the columns that a member's own rows no longer identify, as an absent level's."""
    problem, batch = surface.problem, surface.batch
    if batch.weights is None:
        return batch
    masks = batch.masks.copy()
    for k, predictor in enumerate(problem.predictors):
        if not predictor.constant:
            own, columns, cross = masks[:, predictor.slots], predictor.columns.values, surface.cross(k, k)
            if problem.likelihood.family.has_thresholds:  # which play an intercept that comes before all
                own, columns = (
                    np.c_[np.ones(len(own), bool), own],
                    np.r_[np.ones((1, len(problem.y))), columns],
                )
                cross = Cross(columns, columns, cross.shared)
            packed = np.zeros((len(batch), cross.width))
            for tile in surface.tiles(np.arange(len(batch))):
                assert tile.weights is not None
                packed[tile.part] += cross.packed((tile.weights > 0).astype(float), tile.rows)
            kept = bordered_root(cross.unpack(packed).transpose(2, 0, 1), own, LOST_WITH_ROWS)[1]
            masks[:, predictor.slots] = kept[:, len(columns) - len(predictor.columns) :]
    return replace(batch, masks=masks)


def groups(problem: Problem, batch: Batch, delicate: Mask) -> Iterator[tuple[Index, bool]]:
    """Members to fit together, and whether they share one mask whose columns must be made orthogonal."""
    own_rows = batch.weights is not None or batch.responses is not None
    passes = int(own_rows) if is_linear(problem) else USUAL_PASSES
    for sound in chunks(np.flatnonzero(~delicate), LARGEST_GROUP):
        for group in _cheapest_split(batch.masks, sound, len(problem.y), passes)[1]:
            yield group, False
    if delicate.any():
        position = distinct_rows(batch.masks[delicate])[1]
        order = np.argsort(position, kind="stable")
        for group in np.split(np.flatnonzero(delicate)[order], np.flatnonzero(np.diff(position[order])) + 1):
            yield group, True


def rough_seconds(problem: Problem, width: int | None = None, own_rows: bool = False) -> float:
    """A guess from sizes alone at one member's cost in a large batch, if it has `width` coefficients."""
    passes = int(own_rows) if is_linear(problem) else USUAL_PASSES * len(problem.predictors)
    return _member_ns(len(problem.y), width or problem.size, passes, sharing=True) / 1e9


def _member_ns(rows: int, width: int, passes: int, sharing: bool) -> float:
    return passes * rows * (4 + width**2 * (0.03 if sharing else 0.1)) + (passes + 1) * width**3 / 4 + 1000


def _cheapest_split(masks: Mask, members: Index, rows: int, passes: int) -> tuple[float, list[Index]]:
    """A group pays for every column that any member uses, so halving it can pay. Costs are rough, in ns."""
    these = masks[members]
    width = int(these.any(axis=0).sum())
    sharing = len(members) >= SHARING_MEMBERS
    setup = GROUP_OVERHEAD_NS + rows * width * (4 + (width if sharing else 0))
    whole = setup + len(members) * _member_ns(rows, width, passes, sharing)
    if whole < 2 * GROUP_OVERHEAD_NS or these.sum(axis=1).min() == width:
        return whole, [members]
    halves = [_cheapest_split(masks, half, rows, passes) for half in np.array_split(members, 2)]
    apart = halves[0][0] + halves[1][0]
    return (apart, halves[0][1] + halves[1][1]) if apart < whole else (whole, [members])
