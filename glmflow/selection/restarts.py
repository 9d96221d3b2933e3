"""A second start for any fit that ended below a model nested in it, which no true maximum can."""

from collections.abc import Sequence

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.candidates.block import Block
from glmflow.candidates.comparison import Comparison
from glmflow.candidates.reported import reported_fits
from glmflow.candidates.shards import Arrays, by_prefix, prefixed
from glmflow.engine.fits import Fits
from glmflow.engine.problem import Batch, Predictor
from glmflow.selection.nesting import Nesting
from glmflow.selection.uninformative import best_nested

SLACK = 1e-5
FEW_ZEROS = 1e-3
MOST_ROUNDS = 4  # a fit that rises may pass another that contains it


def needs_restarts(comparison: Comparison) -> bool:
    """Whether some likelihood can have several maxima."""
    return any(
        block.estimator.maximises_likelihood and not (block.problem.unimodal and block.problem.plain)
        for block in comparison.blocks
    )


def restart(comparison: Comparison, nesting: Nesting, fits: Sequence[Fits]) -> Arrays:
    """Start each such fit again from the better estimates. `with_restarts` puts in those that gain."""
    current = list(fits)
    raised = [np.zeros(len(own), bool) for own in fits]
    # The likelihood of a smooth is conditional, and need not grow with the model.
    comparable = np.repeat(
        [block.estimator.maximises_likelihood and not block.is_penalised for block in comparison.blocks],
        np.diff(comparison.starts),
    )
    comparable &= comparison.listed
    for _ in range(MOST_ROUNDS):
        loglik = np.concatenate([np.where(own.usable, own.loglik, -np.inf) for own in current])
        order = np.flatnonzero(comparable)[np.argsort(-loglik[comparable], kind="stable")]
        better = best_nested(comparison, nesting, order, np.concatenate([own.df for own in current]))
        behind = np.flatnonzero((better >= 0) & (loglik[better] > loglik + SLACK))
        settled = True
        for index, members, at in comparison.by_block(behind):
            members, gains = _gains(comparison, current, index, members, better[behind[at]])
            if len(members):
                current[index] = _replaced(current[index], members, gains)
                raised[index][members] = True
                settled = False
        if settled:
            break
    arrays: Arrays = {}
    for index, members in enumerate(map(np.flatnonzero, raised)):
        if len(members):
            arrays |= prefixed(index, {"members": members, **current[index].take(members).arrays()})
    return arrays


def with_restarts(fits: Sequence[Fits], restarts: Arrays) -> list[Fits]:
    fits = list(fits)
    for index, arrays in by_prefix([restarts]).items():
        members = arrays.pop("members")
        fits[int(index)] = _replaced(fits[int(index)], members, Fits.from_arrays(arrays))
    return fits


def _replaced(fits: Fits, members: Index, better: Fits) -> Fits:
    copy = fits.take(np.arange(len(fits)))  # the shards' arrays are not ours to change
    copy.put(members, better)
    return copy


def _gains(
    comparison: Comparison, fits: list[Fits], index: int, members: Index, better: Index
) -> tuple[Index, Fits]:
    """Those `members` of a block that rise from the estimates of the candidates `better`, and their fits."""
    block = comparison.blocks[index]
    old = fits[index]
    start = np.nan_to_num(old.coefficients[members])
    for x, mask, number in zip(start, old.masks[members], better, strict=True):
        other, member = comparison.locate(int(number))
        _imitate(block, x, mask, comparison.blocks[other], fits[other].coefficients[member])
    again = reported_fits(block, Batch(old.masks[members], start=start), roots=old.roots is not None)
    gained = again.usable & ~(old.usable[members] & (again.loglik <= old.loglik[members] + SLACK / 10))
    return members[gained], again.take(gained)


def _linear_predictors(block: Block) -> dict[str, Predictor]:
    """Those after the mean's go by the family's names, whether or not a formula models them."""
    of_mean = {name: block.predictors[name].predictor for name in block.candidate.mean_parts}
    return of_mean | dict(zip(block.family.parts, block.problem.predictors[1:], strict=True))


def _imitate(block: Block, x: Array, mask: np.ndarray, other: Block, theirs: Array) -> None:
    """Set `x` so that each shared predictor takes the other's values, and an added zero part fades."""
    if other is block:
        x[:] = theirs
        return
    targets = {"zero": block.likelihood.zero_link.forward(np.array([FEW_ZEROS]))}
    targets |= {name: predictor.at(theirs) for name, predictor in _linear_predictors(other).items()}
    for name, predictor in _linear_predictors(block).items():
        if name in targets:
            own = mask[predictor.slots]
            columns = predictor.columns
            offset = 0 if predictor.offset is None else predictor.offset
            target = np.broadcast_to(targets[name] - offset, block.design.rows)
            scaled = columns.values[own] / columns.lengths[own, None]
            x[predictor.slots][own] = np.linalg.lstsq(scaled.T, target)[0] / columns.lengths[own]
