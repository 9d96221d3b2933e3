"""A second climb for any fit that ended below a model nested in it, which no true maximum can."""

from collections.abc import Sequence

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.candidates.block import Block
from glmflow.candidates.comparison import Comparison
from glmflow.engine.fits import Fits
from glmflow.engine.problem import Batch
from glmflow.selection.nesting import Nesting
from glmflow.selection.uninformative import best_nested

SLACK = 1e-5
FEW_ZEROS = 1e-3
MOST_ROUNDS = 4  # a fit that rises may pass another that contains it


def above_nested(comparison: Comparison, nesting: Nesting, fits: Sequence[Fits]) -> list[Fits]:
    """`fits`, with each such one started again from the better model's estimates, and kept if it gains."""
    fits = list(fits)
    if not any(map(_has_several_maxima, comparison.blocks)):
        return fits
    counts = [len(block) for block in comparison.blocks]
    # The likelihood of a smooth is conditional, and need not grow with the model.
    comparable = np.repeat(
        [block.method == "ml" and not block.design.penalised for block in comparison.blocks], counts
    )
    for _ in range(MOST_ROUNDS):
        loglik = np.concatenate([np.where(own.usable, own.loglik, -np.inf) for own in fits])
        order = np.flatnonzero(comparable)[np.argsort(-loglik[comparable], kind="stable")]
        better = best_nested(comparison, nesting, order, np.concatenate([own.df for own in fits]))
        behind = np.flatnonzero((better >= 0) & (loglik[better] > loglik + SLACK))
        if not sum(
            [
                _restart(comparison, fits, index, members, better[behind[at]])
                for index, members, at in comparison.by_block(behind)
            ]
        ):
            break
    return fits


def _has_several_maxima(block: Block) -> bool:
    return block.method == "ml" and not (block.likelihood.unimodal and block.problem.plain)


def _restart(comparison: Comparison, fits: list[Fits], index: int, members: Index, better: Index) -> int:
    block, old = comparison.blocks[index], fits[index]
    start = np.nan_to_num(old.coefficients[members])
    for x, mask, number in zip(start, old.masks[members], better, strict=True):
        other, member = comparison.locate(int(number))
        _imitate(block, x, mask, comparison.blocks[other], fits[other].coefficients[member])
    again = block.solve(Batch(old.masks[members], start=start), roots=old.roots is not None)
    gained = again.usable & ~(old.usable[members] & (again.loglik <= old.loglik[members] + SLACK / 10))
    if gained.any():
        fits[index] = old.take(np.arange(len(old)))  # a copy, as the shards' arrays are not ours to change
        fits[index].put(members[gained], again.take(gained))
    return int(gained.sum())


def _imitate(block: Block, x: Array, mask: np.ndarray, other: Block, theirs: Array) -> None:
    """Set `x` so that each shared predictor takes the other's values, and an added zero part fades."""
    if other is block:
        x[:] = theirs
        return
    targets = {"zero": block.likelihood.zero_link.forward(np.array([FEW_ZEROS]))}
    targets |= zip(("mean", *other.family.parts), other.problem.etas(theirs), strict=True)
    for name, predictor in zip(("mean", *block.family.parts), block.problem.predictors, strict=True):
        if name in targets:
            own, columns = mask[predictor.slots], predictor.columns
            target = np.broadcast_to(
                targets[name] - (0 if predictor.offset is None else predictor.offset), block.design.rows
            )
            scaled = columns.values[own] / columns.lengths[own, None]
            x[predictor.slots][own] = np.linalg.lstsq(scaled.T, target)[0] / columns.lengths[own]
