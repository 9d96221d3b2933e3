"""The subsets of one cell of a dredge, as masks over the coefficients of its global model."""

from dataclasses import dataclass
from functools import cached_property
from math import comb
from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Mask
from glmflow.candidates.block import Block
from glmflow.candidates.dredge import subsets_of
from glmflow.candidates.lattice import Rules
from glmflow.candidates.scope import DredgeScope
from glmflow.candidates.subsets import without_aliased
from glmflow.engine.fits import Fits
from glmflow.engine.problem import Batch, Problem
from glmflow.estimators.ml import maximum_likelihood
from glmflow.selection.criteria import criterion_values

SOLVER_SLACK = 1e-4  # of the log-likelihood: a fit may end this far below its maximum
INTEGRAL_SLACK = 0.1  # and two that chose their own nodes of quadrature may differ by this much more


class Criterion(NamedTuple):
    """What turns the likelihood that the engine gives into the criterion of the ranking."""

    name: str
    sample_size: float
    c_hat: float = 1
    extra_df: int = 0  # for c_hat
    log_jacobian: float = 0

    def values(self, loglik: Array | float, df: Array) -> Array:
        """Infinite for a model that has no likelihood, or too few rows."""
        total = np.asarray(loglik + self.log_jacobian)
        values = criterion_values(self.name, total, df + self.extra_df, self.sample_size, self.c_hat)
        return np.where(np.isnan(values), np.inf, values)

    def of(self, fits: Fits) -> Array:
        return self.values(np.where(fits.usable, fits.loglik, np.nan), fits.df)


@dataclass(frozen=True, eq=False)
class SubsetSpace:
    """`block` holds the global model. `problem` is its own, or the same on a draw of the rows.

    A subset, `present`, is a mask over the scope's terms.
    """

    block: Block
    problem: Problem
    criterion: Criterion

    @property
    def scope(self) -> DredgeScope:
        return subsets_of(self.block).scope

    @property
    def rules(self) -> Rules:
        return self.scope.rules

    @property
    def most_subsets(self) -> int:
        """How many there would be, if only their size were limited."""
        fixed = int(self.rules.fixed.sum())
        return sum(comb(len(self.rules.fixed) - fixed, size) for size in range(self.rules.most - fixed + 1))

    @cached_property
    def columns(self) -> Mask:
        """(terms, coefficients): those of each term, aliased or not."""
        columns = np.zeros((len(self.scope.terms), self.problem.size), bool)
        for own, (part, term) in zip(columns, self.scope.terms, strict=True):
            named = self.block.predictors[part]
            coded = next(coded for coded in named.layout if coded.term == term)
            own[named.slots.start + coded.columns] = True
        return columns

    @cached_property
    def _of_no_term(self) -> Mask:
        estimated = self.block.masks(np.array([0]))[0]
        estimated[self.block.absorbed] = True  # a column can be aliased with such an intercept too
        return np.asarray(estimated & ~self.columns.any(axis=0))

    def masks(self, present: Mask) -> Mask:
        """(subsets, coefficients), without those that are aliased."""
        masks = holding(present, self.columns) | self._of_no_term
        for part in {one.part for one in self.scope.terms}:
            named = self.block.predictors[part]
            assert named.design is not None
            masks[:, named.slots] = without_aliased(named.design, masks[:, named.slots])
        masks[:, self.block.absorbed] = False
        return masks

    def fit(self, present: Mask, *, roots: bool = False, start: Array | None = None) -> Fits:
        """`start` is a guess at the coefficients of them all."""
        if not len(present):
            return Fits.blank(0, self.problem.size, roots)
        masks = self.masks(present)
        batch = Batch(masks, start=None if start is None else masks * start)
        return maximum_likelihood(self.problem, batch, roots=roots, errors=roots)

    @cached_property
    def slack(self) -> float:
        """How far a fit's log-likelihood may lie above that of a model which holds it."""
        problem = self.problem
        chooses_nodes = problem.integrates_effects and not problem.likelihood.is_normal(problem.y)
        return INTEGRAL_SLACK if chooses_nodes and problem.quadrature is None else SOLVER_SLACK

    @cached_property
    def whole(self) -> Fits:
        """The fit of the global model, with its covariance."""
        return self.fit(np.ones((1, len(self.scope.terms)), bool), roots=True)


def upper_bounds(fits: Fits) -> Array:
    """On the log-likelihood of the models within each. A failed fit bounds nothing."""
    return np.where(fits.usable, fits.loglik + np.abs(np.nan_to_num(fits.loglik_error)), np.inf)


def holding(present: Mask, table: Mask) -> Mask:
    """For each subset, the union of the rows of `table` that belong to its terms."""
    return np.asarray(present.astype(np.float32) @ table.astype(np.float32) > 0)
