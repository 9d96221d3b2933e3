"""New rows of individuals that were fitted, where each individual has its own curve."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.candidates.block import Block
from glmflow.engine.fits import Fits
from glmflow.engine.nonlinear.predictor import NonlinearPredictor
from glmflow.engine.nonlinear.quadrature import effects_given_data
from glmflow.engine.problem import Problem
from glmflow.language.evaluator import Evaluator
from glmflow.model.known_groups import KnownGroups, level_codes


@dataclass(frozen=True, eq=False)
class KnownCurves(KnownGroups):
    """`mean` is the predictor on the new rows, and `codes` their levels, with -1 for one not fitted."""

    problem: Problem
    mean: NonlinearPredictor
    codes: Index

    @classmethod
    def on(cls, block: Block, evaluator: Evaluator) -> Self:
        mean = block.predictors_on(evaluator, np.arange(1))[0]
        assert isinstance(mean, NonlinearPredictor)
        return cls(block.problem, mean, level_codes(block.random[0], evaluator))

    def take(self, rows: Index) -> Self:
        return replace(self, mean=self.mean.take(rows), codes=self.codes[rows])

    def conditional(self, x: Array, mask: Mask) -> tuple[Array, Array]:
        """The curve at the conditional modes, less the typical one; its variance is by the delta method."""
        is_known = self.codes >= 0
        shifts, variances = [], []
        for point in x:
            modes, roots = (own[self.codes] for own in effects_given_data(self.problem, point))
            effects = list(modes.T * is_known)
            slopes = np.transpose(self.mean.effect_slopes(point, effects))
            shifts.append(self.mean.with_effects(point, effects) - self.mean.at(point))
            variances.append(is_known * np.sum(np.vecmat(slopes, roots) ** 2, axis=1))
        return np.array(shifts), np.array(variances)

    def drawn(self, fits: Fits, member: int) -> Array:
        raise AssertionError("a nonlinear mean is never sampled")

    def is_new(self) -> list[Mask]:
        return [self.codes < 0] * len(self.problem.random)
