"""The overdispersion that QAIC divides by, where the spec gives none.

Burnham & Anderson (2002, section 2.5) take it from the global model. A set may have none, and lack of fit
only ever adds to Pearson's dispersion. So it is the least among the candidates that no other one contains.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from glmflow.arrays import Index
from glmflow.candidates.block import Block
from glmflow.candidates.building import build_block
from glmflow.candidates.comparison import Comparison
from glmflow.candidates.dredge import subsets_of
from glmflow.candidates.goodness import pearson_dispersion
from glmflow.candidates.members import Named
from glmflow.candidates.subset_lookup import SubsetLookup
from glmflow.engine.fits import Fits
from glmflow.engine.problem import Batch
from glmflow.errors import GlmflowError
from glmflow.selection.nesting import Nesting
from glmflow.selection.scoring import Scorable

LEAST_SPARE_ROWS = 3  # beyond the parameters: with fewer, a candidate has no QAICc


class EstimatedCHat(NamedTuple):
    value: float
    source: int | None  # the candidate that gave it, or None for a global model that is no candidate


def estimate_c_hat(ranking: Scorable, nesting: Nesting, numbers: Index) -> EstimatedCHat:
    """From the usable candidates `numbers`, which are of one set and in order."""
    comparison = ranking.comparison
    fits = list(ranking.fits)
    widest = numbers[numbers < len(comparison.named)].tolist()
    globals_left_out: list[Block] = []
    for blocks in comparison.cells.values():
        own = numbers[np.isin(comparison.block_of(numbers), blocks)]
        if not len(own):
            continue
        rows = [subsets_of(comparison.blocks[i]).rows[members] for i, members, _ in comparison.by_block(own)]
        present = subsets_of(comparison.blocks[blocks[0]]).listing[np.concatenate(rows)]
        if (is_global := present.all(axis=1)).any():
            widest += own[is_global].tolist()
        elif fitted := _global_model(comparison.blocks[blocks[0]]):
            widest.append(len(comparison) + len(globals_left_out))
            globals_left_out.append(fitted[0])
            fits.append(fitted[1])
        else:
            widest += own[~SubsetLookup(present).can_grow()].tolist()
    if globals_left_out:
        blocks_with_globals = [*comparison.blocks, *globals_left_out]
        comparison = Comparison(comparison.sample, blocks_with_globals, comparison.named, [])
        nesting = Nesting(comparison)
    uncontained = _uncontained(nesting, np.array(widest))
    dispersions = np.full(len(uncontained), np.inf)
    for index, members, at in comparison.by_block(uncontained):
        dispersions[at] = pearson_dispersion(comparison.blocks[index], fits[index].take(members))
    least = np.argmin(np.nan_to_num(dispersions, nan=np.inf))
    source = int(uncontained[least])
    return EstimatedCHat(
        float(np.fmax(dispersions[least], 1)), source if source < len(ranking.comparison) else None
    )


def _global_model(dredge: Block) -> tuple[Block, Fits] | None:
    """The model that the dredge's rules left out, if it can be fitted with rows to spare."""
    whole = [replace(subsets_of(dredge).scope.whole, left=dredge.candidate.left)]
    try:
        block = build_block(whole, dredge.context, partial(Named, whole))
    except GlmflowError:
        return None
    fit = block.solve(Batch(block.masks(np.array([0]))))
    return (block, fit) if fit.usable[0] and block.design.rows - fit.df[0] >= LEAST_SPARE_ROWS else None


def _uncontained(nesting: Nesting, numbers: Index) -> Index:
    """Those of one block of the dredge must not be within one another."""
    comparison = nesting.comparison
    is_inside = np.zeros(len(numbers), bool)
    for index, _, at in comparison.by_block(numbers):
        others = numbers if comparison.blocks[index].members.named else np.delete(numbers, at)
        if len(others) and len(numbers) > 1:
            is_inside[at] = nesting.inside(numbers[at], others).any(axis=1)
    return numbers[~is_inside]
