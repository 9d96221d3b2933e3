"""The smooths of one fitted model."""

from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.linalg import inverse_root
from glmflow.engine.penalties import prior_sds, weights_over
from glmflow.estimators.bayes.draws import posterior_of
from glmflow.model.fitted import FittedModel
from glmflow.terms.smooths.smooth import Smooth, arguments_of, multiplier

POOLED_ROWS = 50

_WORKING: WeakKeyDictionary[FittedModel, "WorkingRows"] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class WorkingRows:
    """Each row's slope and curvature of the log-likelihood in the mean's predictor."""

    scores: Array
    weights: Array


@dataclass(frozen=True, eq=False)
class FittedSmooth:
    """`columns` are its places among the coefficients, aliased ones too.

    `prior_sds` are theirs, up to a factor, and zero for those that have no penalty.
    """

    model: FittedModel
    smooth: Smooth
    columns: Index
    penalised_edf: float
    prior_sds: Array

    @property
    def kept(self) -> Mask:
        return self.model.mask[self.columns]

    @cached_property
    def free(self) -> int:
        """How many of its columns have no penalty, and are not aliased."""
        return int(np.count_nonzero(self.kept & ~self.model.block.design.shrunk[self.columns]))

    @property
    def edf(self) -> float:
        return self.free + self.penalised_edf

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
        return self.arguments[: len(self.smooth.call.covariates)]

    @cached_property
    def arguments(self) -> Array:
        """Its covariates, and then the codes of any group."""
        arguments = arguments_of(self.smooth.call, self.model.block.context.evaluator)
        return arguments if self.smooth.call.by is None else arguments[:, self.rows]

    def at(self, arguments: Array) -> Array:
        """Its fitted value, in its own level or where a numeric `by` is 1."""
        return np.asarray(self.model.x[self.columns] @ self.smooth.basis.at(arguments))


def smooths_of(model: FittedModel) -> list[FittedSmooth]:
    placed = [pair for coded in model.layout for pair in coded.smooths]
    penalties = model.problem.penalties
    edf, column_sds = np.zeros((2, model.problem.size))
    if placed and penalties:
        effective = model.fit.effective_df
        sds = (
            np.median(posterior_of(model.fit).smooth_sds[0], axis=0)
            if effective is None
            else effective.sds[0]
        )
        column_sds = prior_sds(weights_over(penalties, np.arange(len(edf))), sds)[0]
        if effective is None:
            edf = _posterior_edf(model, column_sds)
        else:
            np.add.at(edf, [penalty.columns[0] for penalty in penalties], effective.smooths[0])
    return [
        FittedSmooth(model, smooth, columns, float(edf[columns].sum()), column_sds[columns])
        for smooth, columns in placed
    ]


def _posterior_edf(model: FittedModel, sds: Array) -> Array:
    """Each penalised coefficient's, at these prior `sds`, with any group's effects taken as known."""
    kept = np.flatnonzero(model.mask[model.block.mean])
    precisions = np.where(sds[kept] > 0, sds[kept], np.inf) ** -2
    values = model.block.design.columns.values[kept]
    information = (values * working(model).weights) @ values.T + np.diag(precisions)
    root = inverse_root(information[None], np.ones((1, len(values)), bool))[0][0]
    edf = np.zeros(len(sds))
    edf[kept] = (precisions > 0) - precisions * np.sum(root**2, axis=1)
    return edf


def working(model: FittedModel) -> WorkingRows:
    """The curvature is the expected one where the family has it, and else the observed."""
    if model not in _WORKING:
        _WORKING[model] = _working_rows(model)
    return _WORKING[model]


def _working_rows(model: FittedModel) -> WorkingRows:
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
