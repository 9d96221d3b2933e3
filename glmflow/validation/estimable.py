"""What a refit cannot estimate, because its draw lacks a level or a combination of levels."""

from collections.abc import Iterator

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.candidates.block import Block, NamedPredictor
from glmflow.engine.fits import Fits
from glmflow.validation.refitter import Refitted, Refitter

UNSEEN = 1e-6  # of a column's largest value


def _blind_spots(block: Block, named: NamedPredictor, mask: Mask, rows: Mask) -> tuple[Index, Array, Array]:
    """A model's free columns, their scaled values, and the combinations of them that vanish on `rows`."""
    predictor = named.predictor
    assert named.design is not None
    chosen = np.flatnonzero(mask[predictor.slots] & ~named.design.shrunk)
    values = predictor.columns.values[chosen]
    if predictor.first in block.absorbed:
        values = np.vstack([values, np.ones(len(rows))])
    values = values / np.abs(values).max(axis=1, keepdims=True)
    factor = np.linalg.qr(np.vstack([values[:, rows].T, np.zeros((len(values), len(values)))]), mode="r")
    _, sizes, directions = np.linalg.svd(factor)
    return predictor.first + chosen, values, directions[sizes < 1e-10 * sizes.max(initial=1)]


def _suspects(
    block: Block, masks: Mask, fits: Fits, refitter: Refitter, draws: Index
) -> Iterator[tuple[int, Index, Array, Array]]:
    """`masks` are what each fit estimates on all the rows."""
    suspect = (fits.masks != masks).any(axis=1)
    for i in np.flatnonzero(suspect & fits.usable):
        for named in (one for one in block.predictors.values() if not one.predictor.constant):
            yield int(i), *_blind_spots(block, named, masks[i], refitter.counts[draws[i]] > 0)


def _on_all_rows(refitter: Refitter, found: Refitted) -> tuple[Block, Mask]:
    study = refitter.study
    return study.comparison.blocks[found.block], study.ranking.fits[found.block].masks[found.members]


def unpredictable_rows(refitter: Refitter, draws: Index, found: Refitted) -> Iterator[tuple[int, Mask]]:
    """Fits that have blind spots, each with the rows that it cannot predict."""
    for i, _, values, spots in _suspects(*_on_all_rows(refitter, found), found.fits, refitter, draws):
        yield i, np.abs(spots @ values).max(axis=0, initial=0) > UNSEEN


def estimates(refitter: Refitter, draws: Index, found: Refitted) -> Array:
    return estimates_in(*_on_all_rows(refitter, found), found.fits, refitter, draws)


def estimates_in(block: Block, masks: Mask, fits: Fits, refitter: Refitter, draws: Index) -> Array:
    """The coefficients: 0 if absent, infinite if they ran away, and NaN if they cannot be estimated.

    Without its baseline, a factor's other coefficients would quietly take on another meaning.
    """
    values = limiting(fits)
    for i, slots, _, spots in _suspects(block, masks, fits, refitter, draws):
        values[i, slots[(np.abs(spots[:, : len(slots)]) > UNSEEN).any(axis=0)]] = np.nan
    return values


def limiting(fits: Fits) -> Array:
    values = np.where(np.isinf(fits.variances), np.copysign(np.inf, fits.coefficients), fits.coefficients)
    return np.where(fits.usable[:, None], np.where(fits.masks, values, 0), np.nan)
