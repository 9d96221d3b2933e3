"""The smooths of one fitted model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.candidates.smooths import Smooth, covariates_of, multiplier
from glmflow.families.base import Glm
from glmflow.inference.model import FittedModel


@dataclass(frozen=True, eq=False)
class Working:
    """Each row's slope and curvature of the log-likelihood in the mean's predictor."""

    scores: Array
    weights: Array


@dataclass(frozen=True, eq=False)
class FittedSmooth:
    """`columns` are its places among the coefficients, aliased ones too."""

    model: FittedModel
    smooth: Smooth
    columns: Index

    @property
    def kept(self) -> Mask:
        return self.model.mask[self.columns]

    @property
    def penalised(self) -> Index:
        return self.columns[self.smooth.free :]

    @cached_property
    def penalised_edf(self) -> float:
        sets = self.model.problem.penalised
        position = next((j for j, own in enumerate(sets) if own[0] in self.penalised), None)
        return 0.0 if position is None else float(self.model.fit.extras["edf"][0, position])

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
    return [FittedSmooth(model, *placed) for coded in model.layout for placed in coded.smooths]


def working(model: FittedModel) -> Working:
    """The curvature is the expected one where the family has it, and else the observed, if positive."""
    problem, likelihood = model.problem, model.problem.likelihood
    derive = likelihood.expected if isinstance(model.family, Glm) else likelihood.derivatives
    mean, *others = problem.etas(model.x)
    for effect, (modes, _) in zip(problem.random, model.group_effects, strict=True):
        mean = mean + np.einsum("qi,iq->i", effect.columns, modes[effect.codes])
    with np.errstate(all="ignore"):
        _, first, second = derive(problem.y, mean, *others)
    weights = np.ones(len(problem.y)) if problem.weights is None else problem.weights
    scores, curvatures = (
        np.nan_to_num(part * weights, posinf=0, neginf=0) for part in (first[0], second[0, 0])
    )
    return Working(scores, np.maximum(-curvatures, 0))
