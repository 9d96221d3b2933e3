"""Find the columns of each member's model matrix that follow from those before them, as R's `lm` does."""

from dataclasses import replace

import numpy as np

from glmflow.arrays import Mask
from glmflow.engine.cross import Cross
from glmflow.engine.linalg import bordered_root
from glmflow.engine.objective import Objective
from glmflow.engine.problem import Batch, Problem
from glmflow.engine.reparameterisation import can_centre
from glmflow.engine.thresholds import implied_intercept

LOST_WITH_ROWS = 1e-11  # of a column's sum of squares: what rounding leaves of one that a member's rows alias


def drop_aliased(problem: Problem, masks: Mask) -> tuple[Mask, Mask]:
    """`masks` (members, coefficients) without aliased columns, and who is ill-conditioned even so."""
    always_free = np.all(masks, axis=0)
    masks = masks.copy()
    ill_conditioned = np.zeros(len(masks), bool)
    for predictor in problem.predictors:
        if not predictor.constant:
            centred = can_centre(predictor, always_free)
            kept, nearly_aliased = predictor.columns.drop_aliased(masks[:, predictor.slots], centred)
            masks[:, predictor.slots] = kept
            ill_conditioned |= nearly_aliased
    return masks, ill_conditioned


def drop_unidentified(objective: Objective) -> Batch:
    """The batch without the columns that a member's own rows no longer identify, as an absent level's."""
    batch = objective.batch
    if objective.partial is not None:
        return replace(batch, masks=objective.partial.identified())
    if batch.weights is None:
        return batch
    masks = batch.masks.copy()
    for k, predictor in enumerate(objective.problem.predictors):
        if not predictor.constant:
            masks[:, predictor.slots] = _identified(objective, k, masks[:, predictor.slots])
    return replace(batch, masks=masks)


def _identified(objective: Objective, k: int, masks: Mask) -> Mask:
    """Which of predictor `k`'s columns in `masks` are independent among the rows that each member keeps."""
    cross = objective.cross(k, k)
    intercept = implied_intercept(objective.problem)
    if len(intercept):
        columns = np.vstack([intercept, objective.problem.predictors[k].columns.values])
        cross = Cross(columns, columns, cross.shared)
        masks = np.c_[np.ones(len(masks), bool), masks]
    packed = np.zeros((len(masks), cross.width))
    for tile in objective.tiles(np.arange(len(masks))):
        assert tile.weights is not None
        packed[tile.part] += cross.packed((tile.weights > 0).astype(float), tile.rows)
    gram = cross.unpack(packed).transpose(2, 0, 1)
    return bordered_root(gram, masks, LOST_WITH_ROWS)[1][:, len(intercept) :]
