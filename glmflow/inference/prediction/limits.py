"""Limits that hold one new observation with the stated probability."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from glmflow.arrays import Array
from glmflow.candidates.goodness import pearson_dispersion
from glmflow.engine.problem import Predictor
from glmflow.families.response import Response
from glmflow.inference.prediction.in_groups import GroupShare, about_modes, shifted
from glmflow.inference.prediction.mixtures import Nodes, NormalMixture, Predictive
from glmflow.model.estimands import OfPredictors
from glmflow.model.expectation import Linked
from glmflow.model.fitted import FittedModel
from glmflow.model.marginal import typical_values
from glmflow.model.row_design import RowDesign
from glmflow.model.sizes import typical_response
from glmflow.model.uncertainty import Estimates
from glmflow.model.wald import critical_value, uses_pearson_dispersion

POINTS_USED = 200


def has_new_limits(model: FittedModel) -> bool:
    """0/1 outcomes, ordered classes, quasi families and hazards have no limits for a new observation."""
    return not model.block.classes and model.family.has_likelihood and model.family.has_row_distribution


def prediction_limits(
    model: FittedModel, rows: RowDesign, confidence: float, share: GroupShare | None = None
) -> Array:
    """(2, rows): quantiles of the family, mixed over the mean's uncertainty and the variance between groups.

    A row with no expected value has none. Rows in known groups come with those groups' `share`.
    """
    if not has_new_limits(model):
        return np.full((2, len(rows)), np.nan)
    y = typical_response(model.block, len(rows)) if rows.y is None else rows.y
    with np.errstate(all="ignore"):
        central = rows if share is None else shifted(rows, share.shift.mean(axis=0))
        typical = typical_values(model.uncertainty, np.array([model.member]), central)
        ends = _limits(model, rows, share, typical, y, confidence)
        if (transform := model.block.outcome.transform) is not None:
            ends = transform.inverse(ends)
    return np.where(np.isnan(typical.moments()[0]), np.nan, [np.minimum(*ends), np.maximum(*ends)])


def _limits(
    model: FittedModel,
    rows: RowDesign,
    share: GroupShare | None,
    typical: Linked,
    y: Response,
    confidence: float,
) -> Array:
    """Many points carry the coefficients' uncertainty among them. A lone one needs a normal about it."""
    used = slice(None, None, max(1, len(model.uncertainty.points) // POINTS_USED))
    x = model.uncertainty.points[used]
    rows = rows if share is None else shifted(rows, share.shift[used] if len(x) > 1 else share.shift[0])
    centre, *others = (np.broadcast_to(predictor.at(x), (len(x), len(y))) for predictor in rows.predictors)
    eta = NormalMixture(centre, rows.group_variance(model.block).at(x), others)
    if len(x) > 1:
        return Predictive(model.block, y, eta, _scattered_nodes(len(x))).limits(confidence)
    linear = OfPredictors(rows.predictors, None, typical.estimand.estimable())
    if share is not None:
        expected: Estimates = about_modes(model.uncertainty, linear, share, np.ones(1))
        expected = _with_residual_df(model, expected, eta)
    else:
        expected = typical.on_link_scale if model.family.has_linked_mean else model.uncertainty.of(linear)
    if not model.block.effects_add:
        return _limits_over_curves(model, rows, eta, expected, y, confidence)
    eta = _with_sampling_error(model, eta, rows.predictors[0], expected)
    if model.problem.likelihood.is_normal(model.problem.y):
        return _normal_limits(model, y, eta, expected.df, confidence)
    return Predictive(model.block, y, eta).limits(confidence)


def _with_residual_df(model: FittedModel, expected: Estimates, eta: NormalMixture) -> Estimates:
    """In a known group most of a new observation's variance is the residual, which many rows estimate."""
    if not model.problem.likelihood.is_normal(model.problem.y) or np.isinf(expected.df).all():
        return expected
    between, within = expected.std_error**2 + eta.variance[0], np.exp(2 * eta.others[0][0])
    residual_df = max(len(model.problem.y) - sum(effect.levels for effect in model.problem.random), 1)
    df = (between + within) ** 2 / (between**2 / expected.df + within**2 / residual_df)
    return replace(expected, df=np.fmax(np.round(df), expected.df))


def _limits_over_curves(
    model: FittedModel,
    rows: RowDesign,
    eta: NormalMixture,
    expected: Estimates,
    y: Response,
    confidence: float,
) -> Array:
    """Random effects on a nonlinear mean's parameters do not scatter it normally, so curves are drawn."""
    from glmflow.model.over_curves import scattered_groups

    groups, nodes = scattered_groups(model.problem, model.x)
    centre = np.where(rows.random[0].any(axis=(0, 1)), rows.predictors[0].at(groups), expected.value)
    centre = np.where(np.isnan(centre), expected.value, centre)  # a curve that has left the mean's range
    mixture = NormalMixture(centre, expected.std_error[None] ** 2, eta.others)
    ends = Predictive(model.block, y, mixture, (nodes, np.ones(len(nodes)))).limits(confidence)
    if not model.problem.likelihood.is_normal(model.problem.y):
        return ends
    widening = critical_value(confidence, expected.df) / critical_value(confidence, np.inf)
    on_scale = np.log(ends) if model.family.models_logarithm else ends
    return model.family.mean(expected.value + widening * (on_scale - expected.value), eta.others[0][0])


def _with_sampling_error(
    model: FittedModel, eta: NormalMixture, mean: Predictor, expected: Estimates
) -> NormalMixture:
    """A predictor that is infinite in the limit has no error of its own, though the mean may have one."""
    std_error = expected.std_error
    if not model.family.has_linked_mean:
        std_error = np.where(
            np.isnan(std_error),
            np.linalg.norm(mean.jacobian(model.x) @ model.root[mean.slots], axis=1),
            std_error,
        )
    return eta._replace(centre=expected.value[None], variance=eta.variance + std_error**2)


def _scattered_nodes(count: int) -> Nodes:
    """Evenly spread normal quantiles, one for each point, in an order unrelated to the points'."""
    golden = (np.sqrt(5) - 1) / 2
    return ndtri((np.arange(count) * golden + 0.5 / count) % 1), np.ones(count)


def _normal_limits(
    model: FittedModel, y: Response, eta: NormalMixture, df: Array, confidence: float
) -> Array:
    """As `predict.lm`."""
    centre = eta.centre[0]
    log_sigma = eta.others[0][0]
    if uses_pearson_dispersion(model.block):
        residual = pearson_dispersion(model.block, model.fit)
    else:
        residual = np.exp(2 * log_sigma)
    if y.precision is not None:
        residual = residual / y.precision
    margin = critical_value(confidence, df) * np.sqrt(eta.variance[0] + residual)
    return model.family.mean(np.array([centre - margin, centre + margin]), log_sigma)
