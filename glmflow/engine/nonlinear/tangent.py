"""The linear model that touches a nonlinear one at its fit: Lindstrom & Bates (1990), Biometrics 46, 673-687.

It has the same predictors there, with the same derivatives by the coefficients and the random effects. So it
has the same residuals, conditional modes and leverages, and stands in wherever a model matrix is needed.
"""

from dataclasses import replace

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.engine.model_matrix import ModelMatrix
from glmflow.engine.nonlinear.objective import mean_of
from glmflow.engine.problem import Predictor, Problem


def tangent_problem(problem: Problem, x: Array, seen: Index | None = None) -> Problem:
    """At the coefficients `x`, and at the conditional modes that all rows, or those `seen`, then give."""
    mean = mean_of(problem)
    effects = []
    if problem.random:
        from glmflow.engine.nonlinear.quadrature import effects_given_data

        effects = list(effects_given_data(problem, x, seen)[0][problem.random[0].codes].T)
    jacobian = mean.jacobian(x, effects)
    slopes = mean.effect_slopes(x, effects)
    offset = mean.with_effects(x, effects) - jacobian @ x[mean.slots] - sum(map(np.multiply, slopes, effects))
    linear = Predictor(ModelMatrix(np.ascontiguousarray(jacobian.T)), offset=offset)
    random = (
        replace(one, columns=slope[None].copy()) for one, slope in zip(problem.random, slopes, strict=True)
    )
    return replace(problem, predictors=(linear, *problem.predictors[1:]), random=tuple(random))
