"""A candidate as a statsmodels fit, for the many tools that take one."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from glmflow.arrays import Array
from glmflow.candidates.block import Block
from glmflow.candidates.reported import allows_for_variances
from glmflow.engine.problem import Batch, Problem
from glmflow.errors import refusal
from glmflow.terms.design import columns_of, names_of

LINKS = {
    "identity": "Identity",
    "log": "Log",
    "sqrt": "Sqrt",
    "inverse": "InversePower",
    "inverse_squared": "InverseSquared",
    "logit": "Logit",
    "probit": "Probit",
    "cloglog": "CLogLog",
    "loglog": "LogLog",
    "cauchit": "Cauchy",
}


def statsmodels_fit(block: Block, member: int, c_hat: float | None) -> Any:
    """OLS or WLS for a linear model, else a GLM, whose search starts at glmflow's estimates."""
    problem = block.problem
    name = block.members.candidate(member).name
    is_unpenalised = block.estimator.maximises_likelihood and block.is_parametric(member)
    if not (
        is_unpenalised and problem.is_glm and (problem.is_least_squares or block.family.statsmodels_name)
    ):
        raise refusal(f"statsmodels has no model like `{name}`.", "Use the tables of the result.")
    fit = block.solve(Batch(block.masks(np.array([member]))))
    if not fit.usable[0]:
        raise refusal(f"`{name}` could not be fitted.", "Its note in `result.ranking` gives the cause.")
    layout = block.members.layout(member)
    is_kept = fit.masks[0, columns_of(layout)]
    columns = columns_of(layout)[is_kept]
    exog = pd.DataFrame(
        block.design.columns.values[columns].T,
        index=pd.Index(block.design.evaluator.frame.rows, name="row"),
        columns=np.array(names_of(layout))[is_kept],
    )
    if problem.is_least_squares:
        return _linear_model(block, exog).fit()
    x = fit.coefficients[0]
    if allows_for_variances(block):
        scale = (c_hat or 1) * len(exog) / (len(exog) - len(columns))
        return _glm(block, exog, x).fit(x[columns], scale=scale, use_t=True)
    return _glm(block, exog, x).fit(x[columns], scale="X2" if problem.estimates_dispersion else c_hat)


def _linear_model(block: Block, exog: pd.DataFrame) -> Any:
    import statsmodels.api as sm

    target = block.family.least_squares_target(block.problem.y)
    assert target is not None
    if block.design.offset is not None:
        target = target - block.design.offset
    endog = pd.Series(target, exog.index, name=block.outcome.label)
    weights = _weights(block.problem)
    return sm.OLS(endog, exog) if weights is None else sm.WLS(endog, exog, weights)


def _glm(block: Block, exog: pd.DataFrame, x: Array) -> Any:
    """The family's own parameters are held at their values in `x`."""
    import statsmodels.api as sm

    family = block.family
    assert family.statsmodels_name is not None
    options = family.statsmodels_options(*(x[own.slots] for own in block.parameters.values()))
    link = getattr(sm.families.links, LINKS[block.likelihood.link.name])()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", sm.tools.sm_exceptions.DomainWarning)
        return sm.GLM(
            pd.Series(block.problem.y.observed, exog.index, name=block.outcome.label),
            exog,
            getattr(sm.families, family.statsmodels_name)(link, check_link=False, **options),
            offset=block.design.offset,
            var_weights=_weights(block.problem),
        )


def _weights(problem: Problem) -> Array | None:
    given = [one for one in (problem.y.precision, problem.y.trials, problem.weights) if one is not None]
    return np.prod(given, axis=0) if given else None
