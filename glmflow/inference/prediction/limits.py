"""Limits that hold one new observation, in a new group, with the stated probability."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from scipy.special import ndtri

from glmflow.arrays import Array, Mask, chunks
from glmflow.candidates.goodness import pearson_dispersion
from glmflow.engine.problem import Predictor
from glmflow.families.response import Response
from glmflow.language.evaluator import Evaluator
from glmflow.model.expectation import Linked, has_linked_mean
from glmflow.model.fitted import FittedModel
from glmflow.model.sizes import blank_response
from glmflow.model.wald import critical_value

BISECTIONS = 24
MOST_DOUBLINGS = 60
DRAWS_USED = 200
CELLS_AT_ONCE = 2**18
FEW_NODES = hermegauss(5)
FINE_NODES = (np.linspace(-4, 4, 65), np.exp(-(np.linspace(-4, 4, 65) ** 2) / 2))


def prediction_limits(
    model: FittedModel,
    evaluator: Evaluator,
    linked: Linked,
    confidence: float,
    typical: bool = True,
    predictors: Sequence[Predictor] | None = None,
) -> tuple[Array, Array]:
    """Quantiles of the family, mixed over the uncertainty of the mean and the variance between groups.

    `linked` is the model's expected response in the rows of `evaluator`, or at `predictors` if they are
    given. Rows that lack their trials or precision weights take the data's median if `typical`, and else
    have no limits. Nor have 0/1 outcomes, ordered classes or quasi families.
    """
    family, rows = model.family, len(evaluator.frame)
    ends = np.full((2, rows), np.nan)
    binary = family.weights_are == "trials" and model.problem.y.trials is None
    y = blank_response(model.block, evaluator, typical)
    if y is not None and not (binary or family.quasi or family.has_thresholds):
        with np.errstate(all="ignore"):
            ends = _limits(
                model, evaluator, predictors or model.predictors_on(evaluator), linked, y, confidence
            )
            if (transform := model.block.outcome.transform) is not None:
                ends = transform.inverse(ends)
    return np.minimum(*ends), np.maximum(*ends)


def _limits(
    model: FittedModel,
    evaluator: Evaluator,
    predictors: Sequence[Predictor],
    linked: Linked,
    y: Response,
    confidence: float,
) -> Array:
    x = model.x[None] if model.draws is None else model.draws[:: max(1, len(model.draws) // DRAWS_USED)]
    centre, *others = (np.broadcast_to(predictor.at(x), (len(x), len(y))) for predictor in predictors)
    variance = _group_variance(model, evaluator, x)
    if model.draws is None:
        root = predictors[0].columns.values.T @ model.root[predictors[0].slots]
        variance = variance + (linked.std_error**2 if has_linked_mean(model.block) else (root**2).sum(axis=1))
        centre = linked.value[None] if has_linked_mean(model.block) else centre + 0 * linked.value
        if model.problem.likelihood.is_normal(model.problem.y):
            return _normal_limits(model, y, centre[0], variance[0], others[0][0], linked.df, confidence)
        wide = _outweighs_scatter(model, y, centre[0], np.sqrt(variance[0]), [own[0] for own in others])
        rules = [(np.flatnonzero(~wide), FEW_NODES), (np.flatnonzero(wide), FINE_NODES)]
    else:
        # Evenly spread normal quantiles, in an order that has nothing to do with the draws'.
        shuffled = ndtri((np.arange(len(x)) * (np.sqrt(5) - 1) / 2 + 0.5 / len(x)) % 1)
        rules = [(np.arange(len(y)), (shuffled, np.ones(len(x))))]
    likelihood, ends = model.problem.likelihood, np.zeros((2, len(y)))
    for rows, (nodes, weights) in rules:
        for run in chunks(rows, CELLS_AT_ONCE // len(nodes)):
            eta = centre[:, run] + nodes[:, None] * np.sqrt(variance[:, run])
            eta = likelihood.inside(eta, model.problem.y)
            s = [
                np.broadcast_to(part, eta.shape)
                for part in likelihood.scales(eta, *(own[:, run] for own in others))
            ]
            ends[:, run] = _quantiles(model, y.take(run), s, weights / weights.sum(), confidence)
    return np.asarray(ends / y.size)


def _normal_limits(
    model: FittedModel,
    y: Response,
    centre: Array,
    variance: Array,
    log_sigma: Array,
    df: Array,
    confidence: float,
) -> Array:
    """As `predict.lm`."""
    exact = model.problem.estimates_dispersion and model.block.method == "ml"
    residual = pearson_dispersion(model.block, model.fit) if exact else np.exp(2 * log_sigma)
    reach = critical_value(confidence, df) * np.sqrt(
        variance + residual / (1 if y.precision is None else y.precision)
    )
    return model.family.mean(np.array([centre - reach, centre + reach]), log_sigma)


def _outweighs_scatter(
    model: FittedModel, y: Response, centre: Array, sd: Array, others: list[Array]
) -> Mask:
    """Few nodes serve where the family's own scatter smooths the mixture; the other rows need a fine grid."""
    at, above = (model.problem.likelihood.scales(eta, *others) for eta in (centre, centre + sd))
    shift = (model.family.row_mean(y, *above) - model.family.row_mean(y, *at)) ** 2
    return np.asarray(shift > model.family.variance(y, *at) / 4)


def _quantiles(model: FittedModel, y: Response, s: list[Array], weights: Array, confidence: float) -> Array:
    family, whole = model.family, model.family.support.measure == "probability"
    centre = weights @ family.row_mean(y, *s) * y.size
    known = np.isfinite(centre)
    centre = np.where(known, np.floor(centre) if whole else centre, 0)
    target = np.array([[1 - confidence], [1 + confidence]]) / 2

    def reaches(values: Array) -> Mask:
        """Whether the mixture's CDF has reached the target. Values outside the support lie past its ends."""
        inside = family.support.holds(values) & (True if y.trials is None else values <= y.trials)
        below = weights @ family.cdf(y.with_values(np.where(inside, values, centre)[:, None]), *s)
        return np.asarray(np.where(inside, below >= target, values > centre) & known)

    scatter = np.sqrt(np.nan_to_num(weights @ family.variance(y, *s), posinf=0)) * y.size
    step = np.where(scatter > 0, scatter, np.abs(centre) + 1) * 4
    low, high = _bracket(reaches, centre, np.ceil(step) if whole else step, known)
    for _ in range(MOST_DOUBLINGS if whole else BISECTIONS):
        if whole and (high - low <= 1).all():
            break
        middle = np.floor((low + high) / 2) if whole else (low + high) / 2
        reached = reaches(middle)
        low, high = np.where(reached, low, middle), np.where(reached, middle, high)
    at_mass = (low < 0) & (high > 0) & (family.support.measure == "mixed")
    return np.where(known, np.where(at_mass, 0, high), np.nan)


def _bracket(
    reaches: Callable[[Array], Mask], centre: Array, step: Array, known: Mask
) -> tuple[Array, Array]:
    low, high = np.tile(centre - step, (2, 1)), np.tile(centre + step, (2, 1))
    for _ in range(MOST_DOUBLINGS):
        too_high, too_low = reaches(low), ~reaches(high) & known
        if not (too_high.any() or too_low.any()):
            break
        low, high = np.where(too_high, 2 * low - centre, low), np.where(too_low, 2 * high - centre, high)
    return low, high


def _group_variance(model: FittedModel, evaluator: Evaluator, x: Array) -> Array:
    variance = np.zeros((len(x), len(evaluator.frame)))
    for part, slots in zip(model.block.random, model.problem.random_slots, strict=True):
        variance += ((part.effect.factor(x[:, slots]).mT @ part.columns_on(evaluator)) ** 2).sum(axis=1)
    return variance
