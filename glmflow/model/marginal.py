"""E[y]: the response's own mean, over the random effects and through a transform or a lognormal.

The typical value has the random effects at zero, and the transform merely undone. It is given where the spec
asks for it, and where a finite mean is not assured.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import expit

from glmflow.arrays import Array, Index
from glmflow.candidates.block import Block
from glmflow.candidates.goodness import pearson_dispersion
from glmflow.families.base import Quantity
from glmflow.families.links import Power
from glmflow.language.curves import Branch
from glmflow.model.estimands import GroupVariance, OfPredictors, OverGroups
from glmflow.model.expectation import Linked, as_left_side, linked, mean_unit, on_own_scale, response_quantity
from glmflow.model.fitted import FittedModel
from glmflow.model.integrals import normal_mean, tabulated, untransformed_mean
from glmflow.model.row_design import RowDesign
from glmflow.model.uncertainty import Uncertainty
from glmflow.model.wald import uses_pearson_dispersion
from glmflow.spec.schema import Expectation

PAST_THE_EDGE = 1e-6  # of the predictor's unit: a fit on the edge of its link's range may round this far out
FAR = 40  # sds of the left side, within which its inverse must stay finite


def expectation_of(block: Block) -> Expectation:
    """What `expected` gives for its members. Where the two are one number, that is the mean."""
    if not (_bends_groups(block) or _bends_scatter(block)):
        return "mean"
    return "mean" if asks_for_mean(block) and _has_finite_mean(block) else "typical"


def asks_for_mean(block: Block) -> bool:
    return block.candidate.spec.expectation == "mean"


def is_integrated(block: Block) -> bool:
    """Whether `expected` differs from the typical value."""
    return (_bends_groups(block) or _bends_scatter(block)) and expectation_of(block) == "mean"


def keeps_effects(block: Block) -> bool:
    """Whether a difference on the link scale says the same of the values that `expected` gives.

    It does where the variances only add a constant to a logarithm.
    """
    if not is_integrated(block):
        return True
    has_slopes = any(np.ptp(part.effect.columns, axis=1).any() for part in block.random)
    has_slopes |= not block.effects_add
    scatter_varies = _bends_scatter(block) and not block.problem.predictors[1].constant
    is_exponential = _exponent(block) is not None or (_has_log_link(block) and not block.family.truncates)
    return is_exponential and not has_slopes and not scatter_varies


def typical_values(
    uncertainty: Uncertainty, members: Index, rows: RowDesign, quantity: Quantity | None = None
) -> Linked:
    """With random effects at zero. A row whose predictor is outside the link's range has none."""
    block = uncertainty.block
    typical = linked(uncertainty, members, rows.predictors, quantity, rows.y)
    if not block.likelihood.side:
        return typical
    eta = block.likelihood.side * rows.predictors[0].at(uncertainty.x)
    return replace(typical, has_no_mean=eta < -PAST_THE_EDGE * mean_unit(block))


def expected_by(model: FittedModel, rows: RowDesign, quantity: Quantity | None = None) -> Linked:
    return expected(model.uncertainty, np.array([model.member]), rows, quantity)


def expected(
    uncertainty: Uncertainty, members: Index, rows: RowDesign, quantity: Quantity | None = None
) -> Linked:
    """The expected response in `rows`, or another `quantity`, as `expectation_of` its block.

    The variances are among the coefficients, so the limits carry their error too.
    """
    block = uncertainty.block
    typical = typical_values(uncertainty, members, rows, quantity)
    if not is_integrated(block):
        return typical
    unit = mean_unit(block)
    is_whole = quantity is None and block.family.has_linked_mean
    if is_whole and block.family.scale == "logit" and not _bends_scatter(block):
        typical = replace(typical, back=_untransformed_share(block), forward=partial(_log_odds_of, block))
        function: Callable[..., Array] = partial(_log_odds, block)
    elif is_whole:
        function = partial(_linked_mean, block, typical, _precision(block, rows))
    else:
        function = partial(_quantity_mean, block, quantity or response_quantity(block, rows.y), unit)
    if block.family.conditional.models_logarithm or (_bends_scatter(block) and _is_normal(block)):
        function = partial(_with_sigma_shifted, function, _log_sigma_shift(uncertainty, rows))
    fixed = OfPredictors(rows.predictors, None, typical.estimand.estimable(), unit)
    if block.effects_add:
        return replace(typical, estimand=OverGroups(fixed, rows.group_variance(block), function))
    from glmflow.model.over_curves import OverCurves

    within = OverGroups(fixed, GroupVariance([], len(rows)), function)
    is_new = np.asarray(rows.random[0].any(axis=(0, 1)))
    over = OverCurves(within, block.problem, is_new, typical.back, typical.forward, typical.unit)
    return replace(typical, estimand=over)


# --- Which models have which expectation


def _is_normal(block: Block) -> bool:
    """Censored or not."""
    likelihood = replace(block.likelihood, family=block.family.uncensored)
    return likelihood.is_normal(block.problem.y.take(slice(1)))


def _curved_transform(block: Block) -> Branch | None:
    branch = None if block.outcome.transform is None else block.outcome.transform.branch
    return branch if branch is not None and branch.growth != 0 else None


def _bends_scatter(block: Block) -> bool:
    """Whether the model is of a curved function of the response. A hurdle's mean allows for a lognormal."""
    family = block.family
    return _curved_transform(block) is not None or (family.models_logarithm and family.has_linked_mean)


def _bends_groups(block: Block) -> bool:
    is_identity = block.likelihood.link.name == "identity" and block.family.has_linked_mean
    return bool(block.random) and not (is_identity and block.effects_add)


def _has_log_link(block: Block) -> bool:
    likelihood = block.likelihood
    return (likelihood.link.name == "log" and not likelihood.side) or block.family.models_logarithm


def _exponent(block: Block) -> float | None:
    """The k, if there is one, for which the response's mean is linear in exp(k u), with u normal."""
    if (transform := _curved_transform(block)) is not None:
        return transform.growth if _is_normal(block) and not block.family.models_logarithm else None
    return 1.0 if _has_log_link(block) and block.family.has_linked_mean else None


@np.errstate(all="ignore")
def _has_finite_mean(block: Block) -> bool:
    link = block.likelihood.link
    if block.random and isinstance(link, Power) and link.exponent < 0:
        return False
    if block.estimator.resists_outliers:  # it leaves the tails of the residuals unstated
        return False
    transform = _curved_transform(block)
    if transform is None or _exponent(block) is not None:
        return True
    family = block.family
    y = block.problem.y
    if transform.has_pole and family.mean_bounds is None:
        return False
    if _has_log_link(block) and (block.random or family.models_logarithm) and transform.grows_exponentially:
        return False
    if _is_normal(block):
        reach = FAR * y.values.std() * np.array([-1, 1])
        return bool(np.isfinite(transform.solve(y.values.mean() + reach)).all())
    # The starting values have the scatter about the overall mean, which no fit exceeds, and heavy tails.
    starts = np.array([[np.mean(part) for part in start] for start in block.likelihood.starts(y)])
    overall = block.likelihood.scales(*starts.T)
    return bool(np.isfinite(untransformed_mean(family, transform, None, *overall)).all())


# --- The mean on the scale of its limits, from the groups' variance and the linear predictors


def _linked_mean(
    block: Block, typical: Linked, precision: Array | None, variance: Array, eta: Array, *own: Array
) -> Array:
    transform = _curved_transform(block)
    if _bends_scatter(block) and _is_normal(block):
        variance = variance + np.exp(2 * own[0])
    if (exponent := _exponent(block)) is not None:
        return np.asarray(eta + exponent * variance / 2)
    if transform is None or _is_normal(block):
        return tabulated(partial(_linked_normal_mean, typical), eta, variance)

    def in_group(eta: Array) -> Array:
        s = block.likelihood.scales(block.likelihood.inside(eta, block.problem.y), *own)
        return untransformed_mean(block.family, transform, precision, *s)

    return typical.forward(
        normal_mean(in_group, eta, variance, typical.unit) if block.random else in_group(eta)
    )


def _linked_normal_mean(typical: Linked, eta: Array, variance: Array) -> Array:
    """Where the range ends, as for a square root, the integrand has a corner, which needs finer steps."""
    return typical.forward(normal_mean(typical.back, eta, variance, typical.unit / 8))


def _log_odds(block: Block, variance: Array, eta: Array, *_: Array) -> Array:
    likelihood = block.likelihood
    own = [np.zeros(1)] * len(block.parts)

    def in_group(eta: Array) -> Array:
        return likelihood.scales(likelihood.inside(eta, block.problem.y), *own)[0]

    return tabulated(partial(_mean_log_odds, in_group), eta, variance)


def _mean_log_odds(in_group: Callable[[Array], Array], eta: Array, variance: Array, unit: float = 1) -> Array:
    """Of the mean share. Both tails are integrated, so that a share near 1 keeps its digits."""

    def tails(eta: Array) -> Array:
        log_odds = in_group(eta)
        return np.stack([expit(log_odds), expit(-log_odds)], axis=-1)

    shares = normal_mean(tails, eta, variance, unit)
    return np.asarray(np.log(shares[..., 0]) - np.log(shares[..., 1]))


def _untransformed_share(block: Block) -> Callable[[Array], Array]:
    transform = block.outcome.transform
    return expit if transform is None else lambda log_odds: transform.inverse(expit(log_odds))


def _log_odds_of(block: Block, mean: Array) -> Array:
    return on_own_scale("logit", as_left_side(block, mean))


def _quantity_mean(
    block: Block, quantity: Quantity, unit: float, variance: Array, eta: Array, *own: Array
) -> Array:
    likelihood = block.likelihood

    def in_group(of: Callable[..., Array], eta: Array) -> Array:
        return of(*likelihood.scales(likelihood.inside(eta, block.problem.y), *own)) + 0 * eta

    if quantity.linked and quantity.scale == "logit":
        return _mean_log_odds(partial(in_group, quantity.linked), eta, variance, unit)
    return on_own_scale(quantity.scale, normal_mean(partial(in_group, quantity.of), eta, variance, unit))


def _precision(block: Block, rows: RowDesign) -> Array | None:
    if block.problem.y.precision is None:
        return None
    return np.full(1, block.typical_size) if rows.y is None else rows.y.precision


def _log_sigma_shift(uncertainty: Uncertainty, rows: RowDesign) -> Array:
    """From the coefficient to the log of each row's sd. A linear model's is on the residuals' df."""
    block = uncertainty.block
    precision = _precision(block, rows)
    shift = np.zeros(1) if precision is None else -np.log(precision) / 2
    if not uses_pearson_dispersion(block):
        return shift
    unbiased = np.log(pearson_dispersion(block, uncertainty.fits)[uncertainty.position]) / 2
    return np.asarray(shift + np.asarray(unbiased)[..., None] - block.problem.predictors[1].at(uncertainty.x))


def _with_sigma_shifted(
    function: Callable[..., Array], shift: Array, variance: Array, eta: Array, log_sigma: Array, *own: Array
) -> Array:
    return function(variance, eta, log_sigma + shift, *own)
