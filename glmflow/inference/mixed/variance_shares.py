"""How a mixed model's variance on the link scale divides among fixed effects, groups and single rows.

Nakagawa, Johnson & Schielzeth (2017), Journal of the Royal Society Interface 14, 20170213. Random slopes
follow Johnson (2014), Methods in Ecology and Evolution 5, 944-946.
"""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from glmflow.arrays import Array
from glmflow.candidates.block import Block
from glmflow.engine.problem import Batch, Problem
from glmflow.estimators.ml import maximum_likelihood
from glmflow.families.base import Family
from glmflow.inference.mixed.variance_limits import TermVariance
from glmflow.inference.r_squared import is_null_in_pool, is_only_an_offset, null_fit
from glmflow.model.expectation import mean_unit
from glmflow.model.fitted import FittedModel
from glmflow.model.wald import critical_value

STEP = 1e-5  # of the predictor, in a central difference
DIFFERENCE = 0.01  # standard errors, in a forward difference
DRAWS_USED = 400

NullOf = Callable[[Block], Array | None]  # `null_coefficients`, shared by the models of a block


def variance_shares(model: FittedModel, null_of: NullOf, confidence: float) -> dict[str, float]:
    """The ICC with its limits, and both R²; or nothing if a variance is infinite, or off the link scale."""
    problem = model.problem
    mean = problem.mean
    if np.isinf(model.fit.variances[0, mean.slots]).any() or not model.block.effects_add:
        return {}
    fixed = float(np.var(model.x[mean.slots] @ mean.columns.values, ddof=1))
    split = VarianceSplit(model, null_of)
    between, within = split.at(model.x)
    if not 0 < within < np.inf:
        return {}
    total = fixed + between + within
    if is_only_an_offset(model):
        fixed = np.nan
    r_squared = {"r2_marginal": fixed / total, "r2_conditional": (fixed + between) / total}
    if any(part.placed for part in model.block.random):
        return r_squared  # two rows have no one correlation: it depends on how far apart they are
    with np.errstate(all="ignore"):
        low, high = 1 - 1 / (1 + split.ratio_limits(confidence))
    return {
        "icc": between / (between + within),
        "icc_low": low,
        "icc_high": high,
        **r_squared,
    }


class VarianceSplit:
    """The variance between groups and that within them, as functions of the coefficients."""

    def __init__(self, model: FittedModel, null_of: NullOf) -> None:
        self.model = model
        problem = model.problem
        # An intercept for each row is extra scatter, not a difference between groups.
        self.is_between = np.array([effect.levels < len(problem.y) for effect in problem.random])
        self.is_between |= np.array([effect.correlation is not None for effect in problem.random])
        self.is_between |= model.candidate.has_known_variances
        self.products = [effect.columns @ effect.columns.T / len(problem.y) for effect in problem.random]
        self._typical = cache(partial(_typical_predictor, model, null_of))
        self._means = problem.mean.columns.values.mean(axis=1)

    def _of_terms(self, x: Array) -> Array:
        problem = self.model.problem
        factors = (
            one.factor(x[slots]) for one, slots in zip(problem.random, problem.random_slots, strict=True)
        )
        return np.array([np.sum(f @ f.T * own) for f, own in zip(factors, self.products, strict=True)])

    @np.errstate(all="ignore")
    def at(self, x: Array) -> tuple[float, float]:
        """Away from the estimate, the overall mean moves with the average predictor."""
        model = self.model
        variances = self._of_terms(x)
        shift = float(self._means @ (x - model.x)[model.block.mean])
        if model.problem.likelihood.link.name == "log":
            shift += (variances.sum() - self._of_terms(model.x).sum()) / 2
        own = _own_variance(model, x, lambda: self._typical() + shift)
        return float(variances[self.is_between].sum()), float(variances[~self.is_between].sum() + own)

    def ratio_limits(self, confidence: float) -> Array:
        """(2,): for between over within. Each term's limits are combined as by Zou & Donner (2008)."""
        model = self.model
        points = model.uncertainty.points
        if len(points) > 1:
            ratios = [np.divide(*self.at(x)) for x in points[:: max(1, len(points) // DRAWS_USED)]]
            return np.nanquantile(ratios, [(1 - confidence) / 2, (1 + confidence) / 2])
        between, within = self.at(model.x)
        variances = self._of_terms(model.x)
        gaps = [
            TermVariance(model, t).limits(self.products[t], confidence) - variances[t]
            for t in np.flatnonzero(self.is_between).tolist()
        ]
        ends = np.maximum(between + np.array([-1, 1]) * np.linalg.norm(np.reshape(gaps, (-1, 2)), axis=0), 0)
        if between == 0:
            return np.asarray(ends / within)
        margin = critical_value(confidence, np.inf) * self._log_within_error(within)
        return np.asarray(between / within * np.exp([-1, 1] * np.hypot(np.log(ends / between), margin)))

    def _log_within_error(self, within: float) -> float:
        """By the delta method, in the few directions that move it: the average predictor and the rest."""
        model = self.model
        root = np.nan_to_num(model.root)
        moving = np.vstack([self._means @ root[model.block.mean], root[model.block.mean.stop :]])
        directions = np.linalg.svd(moving, full_matrices=False)[2]
        moved = [self.at(model.x + DIFFERENCE * root @ direction)[1] for direction in directions]
        return float(np.linalg.norm(np.log(np.divide(moved, within))) / DIFFERENCE)


def random_variances(problem: Problem, x: Array) -> list[float]:
    """The variance that each random effect adds to a row's predictor, averaged over the rows."""
    return [
        float(np.mean(np.sum(effect.loadings(x[slots]) ** 2, axis=0)))
        for effect, slots in zip(problem.random, problem.random_slots, strict=True)
    ]


def _own_variance(model: FittedModel, x: Array, typical: Callable[[], float]) -> float:
    """The family's own scatter on the link scale, with that which a zero part adds."""
    problem = model.problem
    link = problem.likelihood.link
    family = model.family
    others = [predictor.at(x) for predictor in problem.predictors[1:]]
    exact = family.conditional.latent_variance(link, problem.y, *others)
    if exact is not None and family.conditional is family:
        return exact
    eta = typical()
    variance = _by_delta_method(model, family, eta, others)
    if link.name == "log" or family.models_logarithm:
        return float(np.log1p(variance))
    if exact is None:
        return variance
    return exact + max(variance - _by_delta_method(model, family.conditional, eta, others), 0)


def _by_delta_method(model: FittedModel, family: Family, eta: float, others: list[Array]) -> float:
    """The response's variance over the squared slope of its mean, where the mean's predictor is `eta`."""
    problem = model.problem
    y = problem.y
    step = STEP * mean_unit(model.block)
    is_varied = model.block.typical_size is not None or any(own.shape[-1] > 1 for own in others)
    y = y if is_varied else y.take(slice(1))
    below, at, above = (
        problem.likelihood.scales(np.full(len(y), eta + shift), *others)[: 1 + len(family.parts)]
        for shift in (-step, 0, step)
    )
    slope = np.mean(family.row_mean(y, *above) - family.row_mean(y, *below)) / (2 * step)
    return float(np.mean(family.variance(y, *at)) / slope**2)


def _typical_predictor(model: FittedModel, null_of: NullOf) -> float:
    """The link of the overall mean. Under a log link it comes from the model without fixed effects."""
    problem = model.problem
    link = problem.likelihood.link
    x = model.x
    if link.name != "log" or model.family.scale == "logit":
        return float(link.forward(np.mean(link.inverse(problem.mean.at(x)), keepdims=True))[0])
    has_intercept = model.mask[model.block.design.intercept.columns].any()
    if has_intercept and model.mask[model.block.mean].sum() > 1:
        null = null_of(model.block)
        x = x if null is None else null
    return float(np.log(np.mean(np.exp(problem.mean.at(x)))) + sum(random_variances(problem, x)) / 2)


def null_coefficients(block: Block) -> Array | None:
    """Of the block's model with only an intercept in its mean, if that can be fitted."""
    problem = block.problem
    if not problem.correlation and all(own.constant for own in problem.predictors[1:]):
        null, x = null_fit(block), np.zeros(problem.size)
        others = np.arange(block.mean.stop, problem.size)
        x[slice(None) if is_null_in_pool(block) else np.r_[block.design.intercept.columns, others]] = (
            null.coefficients[0]
        )
        return x if null.usable[0] else None
    mask = block.masks(np.zeros(1, np.intp))
    mask[:, block.mean] = False
    mask[:, block.design.intercept.columns] = True
    null = maximum_likelihood(block.problem, Batch(mask), errors=False)
    return np.asarray(null.coefficients[0]) if null.usable[0] else None
