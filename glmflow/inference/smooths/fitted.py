"""The smooths of one fitted model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.linalg import inverse_root
from glmflow.estimators.bayes.draws import posterior_of
from glmflow.model.fitted import FittedModel
from glmflow.terms.smooths.smooth import Smooth, covariates_of, multiplier

POOLED_ROWS = 50


@dataclass(frozen=True, eq=False)
class WorkingRows:
    """Each row's slope and curvature of the log-likelihood in the mean's predictor."""

    scores: Array
    weights: Array


@dataclass(frozen=True, eq=False)
class FittedSmooth:
    """`columns` are its places among the coefficients, aliased ones too."""

    model: FittedModel
    smooth: Smooth
    columns: Index
    penalised_edf: float

    @property
    def kept(self) -> Mask:
        return self.model.mask[self.columns]

    @property
    def penalised(self) -> Index:
        return self.columns[self.smooth.free :]

    @property
    def edf(self) -> float:
        return float(self.kept[: self.smooth.free].sum()) + self.penalised_edf

    @property
    def finite(self) -> bool:
        return bool(np.isfinite(self.model.fit.variances[0, self.columns]).all())

    @cached_property
    def multiplier(self) -> Array:
        return multiplier(self.smooth.call, self.smooth.level, self.model.block.context.evaluator)

    @cached_property
    def rows(self) -> Index:
        """Those that it bears on."""
        return np.flatnonzero(self.multiplier)

    @cached_property
    def covariates(self) -> Array:
        """(variables, its rows)."""
        return covariates_of(self.smooth.call, self.model.block.context.evaluator)[:, self.rows]


def smooths_of(model: FittedModel) -> list[FittedSmooth]:
    placed = [pair for coded in model.layout for pair in coded.smooths]
    edf = np.zeros(model.problem.size)
    if placed and model.problem.penalised:
        firsts = [columns[0] for columns in model.problem.penalised]
        effective = model.fit.effective_df
        edf[firsts] = _posterior_edf(model) if effective is None else effective.smooths[0]
    return [FittedSmooth(model, smooth, columns, float(edf[columns].sum())) for smooth, columns in placed]


def _posterior_edf(model: FittedModel) -> Array:
    """At each smooth's median standard deviation, with any group's effects taken as known."""
    problem = model.problem
    kept = model.mask[model.block.mean]
    sds = np.median(posterior_of(model.fit).smooth_sds[0], axis=0)
    owns = np.array([np.isin(np.flatnonzero(kept), columns) for columns in problem.penalised])
    precisions = owns / np.where(sds > 0, sds, 1)[:, None] ** 2
    values = model.block.design.columns.values[kept]
    information = (values * working(model).weights) @ values.T + np.diag(precisions.sum(axis=0))
    root = inverse_root(information[None], np.ones((1, len(values)), bool))[0][0]
    return np.asarray(owns.sum(axis=1) - precisions @ np.sum(root**2, axis=1))


def working(model: FittedModel) -> WorkingRows:
    """The curvature is the expected one where the family has it, and else the observed."""
    problem = model.problem
    with np.errstate(all="ignore"):
        _, first, second = problem.likelihood.expected(problem.y, *model.etas)
    weights = np.ones(len(problem.y)) if problem.weights is None else problem.weights
    scores, curvatures = (
        np.nan_to_num(part * weights, posinf=0, neginf=0) for part in (first[0], second[0, 0])
    )
    if (curvatures > 0).any():
        # A row's own curvature is then mostly noise, so rows with like means share theirs.
        ranks = np.argsort(np.argsort(model.etas[0], kind="stable"))
        pools = ranks * max(1, len(ranks) // POOLED_ROWS) // len(ranks)
        curvatures = (np.bincount(pools, curvatures) / np.bincount(pools))[pools]
    return WorkingRows(scores, np.maximum(-curvatures, 0))
