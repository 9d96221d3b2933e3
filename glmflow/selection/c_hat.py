"""The overdispersion that QAIC divides by, where the spec gives none.

Burnham & Anderson (2002, section 2.5) take it from the global model. A set may have none, and lack of fit
only ever adds to Pearson's dispersion. So it is the least among the candidates that no other one contains.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from glmflow.arrays import Index
from glmflow.candidates.block import Block
from glmflow.candidates.building import build_block
from glmflow.candidates.comparison import Comparison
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
    """From the usable candidates `numbers`, which are of one set."""
    comparison = ranking.comparison
    fits = list(ranking.fits)
    named = numbers[numbers < len(comparison.named)]
    subsets = numbers[numbers >= len(comparison.named)]
    if len(subsets):
        dredge = comparison.blocks[-1]
        present = dredge.members.present[subsets - comparison.starts[-2]]
        if (is_global := present.all(axis=1)).any():
            subsets = subsets[is_global]
        elif fitted := _global_model(dredge):
            subsets = np.array([len(comparison)])
            comparison = Comparison(comparison.sample, [*comparison.blocks, fitted[0]], comparison.named, [])
            nesting = Nesting(comparison)
            fits.append(fitted[1])
        else:
            subsets = subsets[~SubsetLookup(present).can_grow()]
    widest = _uncontained(nesting, named, subsets)
    dispersions = np.full(len(widest), np.inf)
    for index, members, at in comparison.by_block(widest):
        dispersions[at] = pearson_dispersion(comparison.blocks[index], fits[index].take(members))
    least = np.argmin(np.nan_to_num(dispersions, nan=np.inf))
    source = int(widest[least])
    return EstimatedCHat(
        float(np.fmax(dispersions[least], 1)), source if source < len(ranking.comparison) else None
    )


def _global_model(dredge: Block) -> tuple[Block, Fits] | None:
    """The model that the dredge's rules left out, if it can be fitted with rows to spare."""
    whole = [dredge.candidate]
    try:
        block = build_block(whole, dredge.context, partial(Named, whole))
    except GlmflowError:
        return None
    fit = block.solve(Batch(block.masks(np.array([0]))))
    return (block, fit) if fit.usable[0] and block.design.rows - fit.df[0] >= LEAST_SPARE_ROWS else None


def _uncontained(nesting: Nesting, named: Index, subsets: Index) -> Index:
    """None of `subsets` is within another of them."""
    everyone = np.concatenate([named, subsets])
    if not len(named) or len(everyone) == 1:
        return everyone
    inside = np.concatenate(
        [nesting.inside(named, everyone).any(axis=1), nesting.inside(subsets, named).any(axis=1)]
    )
    return everyone[~inside]
