"""Fit candidates again on draws of the rows, in batches of bounded memory."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.candidates.block import Block
from glmflow.candidates.costs import member_seconds
from glmflow.candidates.reported import as_ranked
from glmflow.engine.fits import Ending, Fits
from glmflow.engine.problem import Batch, Problem
from glmflow.engine.small_sample.correction import Conventions, corrected
from glmflow.estimators.ml import maximum_likelihood
from glmflow.model.study import Study
from glmflow.validation.costs import OWN_ROWS_SECONDS
from glmflow.validation.ledger import Ledger
from glmflow.validation.units import Units, pooled

BATCH_CELLS = 2**20  # members times rows


class Refitted(NamedTuple):
    """Fits of one block. `at` places them among the pairs of draw and candidate that were asked for."""

    block: int
    at: Index
    members: Index
    fits: Fits


def warm_start(fits: Fits) -> Array:
    """The full data's estimates, but for those that ran to infinity, where the likelihood is flat."""
    sound = (fits.endings < Ending.SEPARATED)[:, None] & ~np.isinf(fits.variances)
    return np.where(sound & np.isfinite(fits.coefficients), fits.coefficients, 0)


class Refitter:
    """`counts` is (draws, rows): how often each draw holds each row.

    Simulated `responses`, in that shape, take the place of the data's.
    """

    def __init__(self, study: Study, counts: Index, units: Units, responses: Array | None = None) -> None:
        self.responses = responses
        self.study = study
        self.counts = counts
        self.units = units
        self.rows = counts.sum(axis=1).astype(float)
        self.ledger = Ledger()
        self.ledger.note_draws(study.comparison, counts)

    def candidates(self, draws: Index, numbers: Index, *, as_reported: bool = False) -> Iterator[Refitted]:
        """Each candidate on its draw. `as_reported` repeats, for their estimates, fits that were counted."""
        for index, members, at in self.study.comparison.by_block(numbers):
            whole = self.study.ranking.fits[index]
            distinct, position = np.unique(members, return_inverse=True)
            batch = Batch(whole.masks[members], start=warm_start(whole.take(distinct))[position])
            fits = self.fit(index, draws[at], batch, as_reported=as_reported)
            if not as_reported:
                self.ledger.note_fits(numbers[at], fits)
            yield Refitted(index, at, members, fits)

    def fit(self, index: int, draws: Index, batch: Batch, *, as_reported: bool = False) -> Fits:
        return self.fit_block(self.study.comparison.blocks[index], draws, batch, as_reported=as_reported)

    def problem_on(self, block: Block, draw: int) -> Problem:
        """A block's problem on the rows, or with the responses, of one draw."""
        if self.responses is not None:
            return replace(block.problem, y=block.problem.y.with_values(self.responses[draw]))
        return pooled(block.problem, self.counts[[draw]], self.units)[0]

    def fit_block(self, block: Block, draws: Index, batch: Batch, *, as_reported: bool = False) -> Fits:
        """Any models over a block's columns, each on its draw. `draws` must be in order."""
        by_reml = as_reported and block.candidate.reml
        edges = np.flatnonzero(np.diff(draws)) + 1
        alone = len(draws) / (len(edges) + 1) * member_seconds(block, own_rows=True) > OWN_ROWS_SECONDS
        if not alone:
            step = max(1, BATCH_CELLS // block.design.rows)
            edges = np.arange(step, len(draws), step)
        parts = np.split(np.arange(len(draws)), edges)
        return Fits.join([self._together(block, draws[part], batch.take(part), by_reml) for part in parts])

    def _together(self, block: Block, draws: Index, batch: Batch, by_reml: bool) -> Fits:
        problem, batch = self._on_draws(block, draws, batch)
        fits = as_ranked(block, problem, batch, maximum_likelihood(problem, batch, errors=False))
        return (
            corrected(problem, batch, fits, Conventions(reml=True, small_sample=False)) if by_reml else fits
        )

    def _on_draws(self, block: Block, draws: Index, batch: Batch) -> tuple[Problem, Batch]:
        problem = block.problem
        if self.responses is not None:
            return problem, replace(batch, responses=self.responses[draws])
        distinct, position = np.unique(draws, return_inverse=True)
        taken: Index | Mask = self.counts[distinct]
        # A weight of 2 would double a group's evidence about its one effect, where two groups are meant.
        if len(distinct) == 1 or (block.estimates_variances and taken.max() > 1):
            problem, taken = pooled(problem, self.counts[distinct], self.units)
        weights = None if len(distinct) == 1 else taken.astype(float)[position]
        return problem, replace(batch, weights=weights)
