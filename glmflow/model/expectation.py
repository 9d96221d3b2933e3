"""Expected values of the response at given rows, with limits formed on the link scale."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from glmflow.arrays import Array, Index, Mask
from glmflow.candidates.block import Block
from glmflow.engine.problem import Predictor
from glmflow.families.base import Family, Quantity
from glmflow.families.links import Scale, from_scale
from glmflow.language.evaluator import Evaluator
from glmflow.model.estimands import Differences, OfPredictors
from glmflow.model.sizes import blank_response
from glmflow.model.uncertainty import Estimates, Uncertainty
from glmflow.terms.design import columns_of

LINKS_OF_SCALES: dict[Scale, Callable[[Array], Array]] = {
    "identity": np.asarray,
    "log": np.log,
    "logit": logit,
}


class Estimate(NamedTuple):
    estimate: Array
    std_error: Array
    conf_low: Array
    conf_high: Array


@dataclass(frozen=True, eq=False)
class Linked:
    """Values on a link scale, which `back` takes to the response's."""

    estimand: OfPredictors
    uncertainty: Uncertainty
    back: Callable[[Array], Array]

    @cached_property
    def on_link_scale(self) -> Estimates:
        return self.uncertainty.of(self.estimand)

    def differences(self, first: Index, second: Index) -> Estimates:
        """The rows `first` less the rows `second`, on the link scale."""
        return self.uncertainty.of(Differences(self.estimand, first, second))

    def moments(self) -> tuple[Array, Array]:
        """The estimate and its standard error on the response's scale."""
        return self.on_link_scale.moments(self.back)

    def estimate(self, confidence: float) -> Estimate:
        with np.errstate(all="ignore"):
            ends = self.back(self.on_link_scale.limits(confidence))
        return Estimate(*self.moments(), np.minimum(*ends), np.maximum(*ends))


def working_predictor(family: Family, part: str) -> Quantity:
    """One of the family's predictors, left on its working scale, where an extreme value keeps its digits."""
    position = family.position(part)
    return Quantity(lambda *s: s[position], "identity")


def linked(
    uncertainty: Uncertainty,
    members: Index,
    predictors: Sequence[Predictor],
    quantity: Quantity | None = None,
    evaluator: Evaluator | None = None,
) -> Linked:
    """The expected response, or another `quantity`, with random effects at zero.

    `members` are those of its block whose fits `uncertainty` holds. A row that the data cannot estimate,
    such as a combination of levels that was never sampled, is NaN. `evaluator` may give each row its trials.
    """
    block = uncertainty.block
    if quantity is not None:
        back: Callable[[Array], Array] = partial(from_scale, quantity.scale)
    elif block.family.has_linked_mean:
        back = partial(_from_link, block)
    else:
        quantity, back = _expected_response(block, evaluator)
    function = None if quantity is None else partial(_on_own_scale, block, quantity)
    estimable = _estimable(block, members, uncertainty.fits.masks, predictors[0])[uncertainty.position]
    return Linked(OfPredictors(predictors, function, estimable), uncertainty, back)


def _on_own_scale(block: Block, quantity: Quantity, *eta: Array) -> Array:
    value = quantity.of(*block.likelihood.scales(*eta)) + 0 * eta[0]  # one for each row, even if constant
    return LINKS_OF_SCALES[quantity.scale](value)


def _expected_response(
    block: Block, evaluator: Evaluator | None
) -> tuple[Quantity, Callable[[Array], Array]]:
    """Where several predictors share in it; and the way back from the scale of its limits."""
    family = block.family
    y = None if evaluator is None else blank_response(block, evaluator, typical=True)
    mean = family.mean if y is None else partial(family.row_mean, y)
    if family.mean_bounds is None:
        return Quantity(mean, "log"), np.exp
    low, high = family.mean_bounds
    share_of_range = Quantity(lambda *s: (mean(*s) - low) / (high - low), "logit")
    return share_of_range, lambda log_odds: low + (high - low) * expit(log_odds)


def _from_link(block: Block, eta: Array) -> Array:
    """A limit that passes the end of the link's range stops there."""
    likelihood = block.likelihood
    transform = block.outcome.transform
    if likelihood.side:
        eta = likelihood.side * np.maximum(likelihood.side * eta, 0)
    own = [np.zeros(1)] * len(block.parts)
    mean = likelihood.family.mean(*likelihood.scales(eta, *own))
    return mean if transform is None else transform.inverse(mean)


def _estimable(block: Block, members: Index, masks: Mask, mean: Predictor) -> Mask:
    """Where an aliased column depends on the others in the new row as it does in the data."""
    estimable = np.ones((len(members), mean.columns.values.shape[1]), bool)
    pool = block.design.columns
    if pool.full_rank:
        return estimable
    for rows, member, mask in zip(estimable, members, masks[:, block.mean], strict=True):
        columns = columns_of(block.members.layout(int(member)))
        is_kept = mask[columns] | np.isin(columns, block.design.intercept.columns)
        kept, aliased = columns[is_kept], columns[~is_kept]
        if len(aliased):
            aliasing = np.linalg.lstsq(pool.factor[:, kept] / pool.lengths[kept], pool.factor[:, aliased])[0]
            implied = aliasing.T @ (mean.columns.values[kept] / pool.lengths[kept, None])
            size = np.abs(pool.extremes[:, aliased]).max(axis=0)[:, None]
            rows &= ~np.any(np.abs(mean.columns.values[aliased] - implied) > 1e-6 * size + 1e-12, axis=0)
    return estimable
