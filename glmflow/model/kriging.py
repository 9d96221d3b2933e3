"""New rows beside those that a model with `correlation` was fitted to: forecasts, and kriging.

The best linear unbiased predictor of Goldberger (1962), Journal of the American Statistical Association 57,
369-375. `inference/prediction/in_groups.py` adds the error of the coefficients.
"""

from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np
from scipy import sparse

from glmflow.arrays import Array, Index, Mask, slices
from glmflow.candidates.block import Block
from glmflow.engine.correlation import Kriging, Sites
from glmflow.engine.fits import Fits
from glmflow.engine.gls.conditional import EffectsGivenRows
from glmflow.engine.gls.rows import marginal_residuals, residual_sds
from glmflow.engine.problem import Predictor
from glmflow.families.response import Response
from glmflow.language.evaluator import Evaluator
from glmflow.language.interpreter import CONSTANTS
from glmflow.language.syntax import names_in
from glmflow.model.known_groups import KnownGroups, KnownLevels
from glmflow.model.sizes import blank_response

WEIGHT_CELLS = 2**22  # new rows times fitted ones, of dense weights that are held at once


@dataclass(frozen=True, eq=False)
class NewResiduals:
    """Where the new rows lie, and what gives their standard deviations."""

    sites: Sites
    spread: Predictor
    y: Response

    def take(self, rows: Index) -> "NewResiduals":
        return NewResiduals(self.sites.take(rows), self.spread.take(rows), self.y.take(rows))

    def sds(self, x: Array) -> Array:
        return np.exp(self.y.plus_log_precision(2 * self.spread.at(x) + np.zeros(len(self.y)), power=-1) / 2)


@dataclass(frozen=True, eq=False)
class BesideCorrelated(KnownGroups):
    """Rows that have their groups' effects, but no position, so that their residuals are new."""

    block: Block
    levels: KnownLevels
    residuals: NewResiduals | None = None

    def take(self, rows: Index) -> Self:
        return replace(
            self, levels=self.levels.take(rows), residuals=self.residuals and self.residuals.take(rows)
        )

    def is_new(self) -> list[Mask]:
        return self.levels.is_new()

    def drawn(self, fits: Fits, member: int) -> Array:
        raise NotImplementedError("Bayesian fits refuse `correlation`")

    def conditional(self, x: Array, mask: Mask) -> tuple[Array, Array]:
        problem = self.block.problem
        count = len(self.levels.unseen[0]) if self.residuals is None else len(self.residuals.y)
        variances, which = np.unique(x[:, self.block.mean.stop :], axis=0, return_inverse=True)
        alike = [np.flatnonzero(which.ravel() == j) for j in range(len(variances))]
        given = [EffectsGivenRows(problem, x[own[0]]) if problem.random else None for own in alike]
        mean, variance = np.zeros((2, len(x), count))
        for run in slices(count, count if self._is_sparse else WEIGHT_CELLS // len(problem.y)):
            part = _Run(self.take(np.arange(count)[run]))
            for points, effects in zip(alike, given, strict=True):
                mean[points, run], variance[points, run] = part.moments(x[points], effects)
        return mean, variance

    @property
    def _is_sparse(self) -> bool:
        correlation = self.block.correlation
        return self.residuals is None or correlation is None or correlation.correlation.has_sparse_kriging


class Kriged(BesideCorrelated):
    holds_residual = True


class _Run:
    """Some new rows. Their weights are found once for each value of the structure's parameter."""

    def __init__(self, known: BesideCorrelated) -> None:
        self.known = known
        self.problem = known.block.problem
        assert self.problem.correlation is not None
        self.correlation = self.problem.correlation
        self.kriging = cache(self._kriging)

    def _kriging(self, t: float) -> Kriging:
        assert self.known.residuals is not None
        return self.correlation.structure.kriging(t, self.known.residuals.sites)

    def moments(self, x: Array, given: EffectsGivenRows | None) -> tuple[Array, Array]:
        """For points `x` that differ only in the mean's coefficients."""
        new = self.known.residuals
        residuals = np.array([marginal_residuals(self.problem, own) for own in x])
        mean: Array = np.zeros(1)
        variance: Array = np.zeros(1)
        if new is not None:
            sds = new.sds(x[0])
            weights, leftover = self.kriging(self.correlation.t_of(x[0]))
            standard = (residuals / residual_sds(self.problem, x[0]))[:, self.correlation.rows]
            mean, variance = (weights @ standard.T).T * sds, leftover * sds**2
        if given is None:
            return mean, variance
        effects = self.known.levels.effects
        combinations = given.columns.on([own.codes for own in effects], [own.columns for own in effects])
        if new is not None:  # an error in b moves the neighbours' residuals the other way
            combinations = sparse.csr_array(combinations - given.columns.transposed @ weights.T * sds)
        return mean + (combinations.T @ given.modes(residuals)).T, variance + given.variances(combinations)


def beside_correlated(block: Block, evaluator: Evaluator) -> KnownGroups | None:
    assert block.correlation is not None
    levels = KnownLevels.on(block, evaluator)
    names = (name.name for variable in block.correlation.call.variables for name in names_in(variable))
    if not all(name in evaluator.frame.columns or name in CONSTANTS for name in names):
        return BesideCorrelated(block, levels) if block.random else None
    spread = block.parameters["sigma"].on(evaluator)
    y = blank_response(block, evaluator, typical=True)
    assert y is not None
    return Kriged(block, levels, NewResiduals(block.correlation.sites_on(evaluator), spread, y))
