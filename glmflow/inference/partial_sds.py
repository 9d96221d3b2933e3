"""Partial standard deviations, which make a slope comparable among models whose other predictors differ.

Bring (1994), The American Statistician 48, 209-213; for averaging, Cade (2015), Ecology 96, 2370-2382.
"""

import numpy as np

from glmflow.arrays import Array, Mask, chunks
from glmflow.candidates.block import Block, NamedPredictor
from glmflow.engine.linalg import diagonals
from glmflow.terms.design import columns_of

CELLS_AT_ONCE = 2**20


def partial_sds(block: Block, masks: Mask) -> Array:
    """(fits, coefficients): the sd of each column about its regression on the others that its model has.

    It is NaN for an intercept, and for whatever is not a slope of a column.
    """
    sds = np.full(masks.shape, np.nan)
    for named in block.predictors.values():
        if named.design is not None and not named.predictor.constant:
            _fill(block, named, masks[:, named.slots], sds[:, named.slots])
    return sds


def _fill(block: Block, named: NamedPredictor, masks: Mask, sds: Array) -> None:
    """The residual sum of squares of column j is the inverse of entry j on the diagonal of (X'X)^-1."""
    design = named.design
    assert design is not None
    slopes = np.unique(columns_of(tuple(one for one in named.layout if one.term and one.is_parametric)))
    has_intercept = masks[:, design.intercept.columns].any(axis=1) | (not block.estimates(design.intercept))
    for is_centred in (True, False):
        fits = np.flatnonzero(has_intercept == is_centred)
        if not (len(fits) and len(slopes)):
            continue
        columns = design.columns.values[slopes]
        columns = columns - is_centred * columns.mean(axis=1, keepdims=True)
        lengths = np.linalg.norm(columns, axis=1)
        directions = columns / np.where(lengths > 0, lengths, 1)[:, None]
        gram = directions @ directions.T
        for own in chunks(fits, CELLS_AT_ONCE // len(slopes) ** 2):
            held = masks[np.ix_(own, slopes)]
            inflation = diagonals(
                np.linalg.inv(np.where(held[:, None] & held[..., None], gram, np.eye(len(gram))))
            )
            df = design.rows - held.sum(axis=1, keepdims=True) + (not is_centred)
            sds[np.ix_(own, slopes)] = lengths / np.sqrt(np.abs(inflation) * df)
