"""A candidate as a statsmodels fit, for the many tools that take one."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from glmflow.candidates.block import Block
from glmflow.engine.least_squares import is_linear
from glmflow.engine.problem import Batch
from glmflow.errors import refusal
from glmflow.families.base import Glm
from glmflow.terms.design import columns_of

FAMILIES = {
    "gaussian": "Gaussian",
    "binomial": "Binomial",
    "quasibinomial": "Binomial",
    "poisson": "Poisson",
    "quasipoisson": "Poisson",
    "gamma": "Gamma",
    "inverse_gaussian": "InverseGaussian",
    "negbin": "NegativeBinomial",
}
LINKS = {
    "identity": "Identity",
    "log": "Log",
    "sqrt": "Sqrt",
    "inverse": "InversePower",
    "inverse_squared": "InverseSquared",
    "logit": "Logit",
    "probit": "Probit",
    "cloglog": "CLogLog",
    "cauchit": "Cauchy",
}


def statsmodels_fit(block: Block, member: int, c_hat: float | None) -> Any:
    """OLS or WLS for a linear model, else a GLM, whose search starts at glmflow's estimates."""
    import statsmodels.api as sm

    problem, name = block.problem, block.members.candidate(member).name
    family, y = problem.likelihood.family, problem.y
    unpenalised = block.method == "ml" and not any(coded.smooths for coded in block.layout(member))
    if not (
        unpenalised
        and problem.plain
        and isinstance(family, Glm)
        and (is_linear(problem) or family.name in FAMILIES)
    ):
        raise refusal(f"statsmodels has no model like `{name}`.", "Use the tables of the result.")
    fit = block.solve(Batch(block.masks(np.array([member]))))
    if not fit.usable[0]:
        raise refusal(f"`{name}` could not be fitted.", "Its note in `result.ranking` gives the cause.")
    layout, rows = block.members.layout(member), pd.Index(block.design.evaluator.frame.rows, name="row")
    columns = columns_of(layout)
    kept = fit.masks[0, columns]
    names = np.array([name for coded in layout for name in coded.names])[kept]
    exog = pd.DataFrame(block.design.columns.values[columns[kept]].T, rows, names)
    offset = block.design.offset
    weights = [w for w in (y.precision, y.trials, problem.weights) if w is not None]
    if is_linear(problem):
        target = family.least_squares_target(y)
        assert target is not None
        endog = pd.Series(target - (0 if offset is None else offset), rows, name=block.outcome.label)
        return (sm.WLS(endog, exog, weights[0]) if weights else sm.OLS(endog, exog)).fit()
    options = {"alpha": float(np.exp(-fit.coefficients[0, -1]))} if family.name == "negbin" else {}
    link = getattr(sm.families.links, LINKS[problem.likelihood.link.name])()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", sm.tools.sm_exceptions.DomainWarning)
        model = sm.GLM(
            pd.Series(y.observed, rows, name=block.outcome.label),
            exog,
            getattr(sm.families, FAMILIES[family.name])(link, check_link=False, **options),
            offset=offset,
            var_weights=np.prod(weights, axis=0) if weights else None,
        )
    return model.fit(
        fit.coefficients[0, columns[kept]], scale="X2" if problem.estimates_dispersion else c_hat
    )
