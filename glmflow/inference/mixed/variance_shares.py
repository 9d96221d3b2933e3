"""How a mixed model's variance on the link scale divides among fixed effects, groups and single rows.

Nakagawa, Johnson & Schielzeth (2017), Journal of the Royal Society Interface 14, 20170213. Random slopes
follow Johnson (2014), Methods in Ecology and Evolution 5, 944-946.
"""

import numpy as np

from glmflow.arrays import Array
from glmflow.engine.problem import Batch, Problem
from glmflow.estimators.ml import maximum_likelihood
from glmflow.families.base import Family
from glmflow.inference.r_squared import is_only_an_offset
from glmflow.model.fitted import FittedModel

STEP = 1e-5  # of the predictor, in a central difference


def variance_shares(model: FittedModel) -> dict[str, float]:
    """The ICC and both R², or nothing where a variance is infinite."""
    problem = model.problem
    mean = problem.mean
    if np.isinf(model.fit.variances[0, mean.slots]).any():
        return {}
    fixed = float(np.var(model.x[mean.slots] @ mean.columns.values, ddof=1))
    between = within = 0.0
    for effect, variance in zip(problem.random, random_variances(problem, model.x), strict=True):
        # An intercept for each row is extra scatter, not a difference between groups.
        if effect.levels == len(problem.y) and not model.candidate.has_known_variances:
            within += variance
        else:
            between += variance
    with np.errstate(all="ignore"):
        within += _own_variance(model)
    if not 0 < within < np.inf:
        return {}
    total = fixed + between + within
    if is_only_an_offset(model):
        fixed = np.nan
    return {
        "icc": between / (between + within),
        "r2_marginal": fixed / total,
        "r2_conditional": (fixed + between) / total,
    }


def random_variances(problem: Problem, x: Array) -> list[float]:
    """The variance that each random effect adds to a row's predictor, averaged over the rows."""
    return [
        float(np.mean(np.sum(effect.loadings(x[slots]) ** 2, axis=0)))
        for effect, slots in zip(problem.random, problem.random_slots, strict=True)
    ]


def _own_variance(model: FittedModel) -> float:
    """The family's own scatter on the link scale, with that which a zero part adds."""
    problem = model.problem
    link = problem.likelihood.link
    family = model.family
    exact = family.conditional.latent_variance(link, problem.y, *problem.etas(model.x)[1:])
    if exact is not None and family.conditional is family:
        return exact
    eta = _typical_predictor(model)
    variance = _by_delta_method(model, family, eta)
    if link.name == "log" or family.models_logarithm:
        return float(np.log1p(variance))
    if exact is None:
        return variance
    return exact + max(variance - _by_delta_method(model, family.conditional, eta), 0)


def _by_delta_method(model: FittedModel, family: Family, eta: float) -> float:
    """The response's variance over the squared slope of its mean, where the mean's predictor is `eta`."""
    problem = model.problem
    y = problem.y
    others = problem.etas(model.x)[1:]
    step = STEP * problem.likelihood.unit(y)
    below, at, above = (
        problem.likelihood.scales(np.full(len(y), eta + shift), *others)[: 1 + len(family.parts)]
        for shift in (-step, 0, step)
    )
    slope = np.mean(family.row_mean(y, *above) - family.row_mean(y, *below)) / (2 * step)
    return float(np.mean(family.variance(y, *at)) / slope**2)


def _typical_predictor(model: FittedModel) -> float:
    """The link of the overall mean. Under a log link it comes from the model without fixed effects."""
    problem = model.problem
    link = problem.likelihood.link
    x = model.x
    if link.name != "log" or model.family.scale == "logit":
        return float(link.forward(np.mean(link.inverse(problem.mean.at(x)), keepdims=True))[0])
    intercept = model.block.design.intercept.columns
    mask = model.mask.copy()
    if mask[intercept].any() and mask[model.block.mean].sum() > 1:
        mask[model.block.mean] = False
        mask[intercept] = True
        null = maximum_likelihood(problem, Batch(mask[None]), errors=False)
        x = null.coefficients[0] if null.usable[0] else x
    return float(np.log(np.mean(np.exp(problem.mean.at(x)))) + sum(random_variances(problem, x)) / 2)
