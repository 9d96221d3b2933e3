"""Functions of the linear predictors at given rows, with limits formed on the link scale.

Random effects are at zero here, as comparisons within a group need them. `marginal.py` averages over them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from glmflow.arrays import Array, Index, Mask
from glmflow.candidates.block import Block
from glmflow.engine.model_matrix import ModelMatrix
from glmflow.engine.problem import Predictor
from glmflow.families.base import Family, Quantity
from glmflow.families.links import Scale, from_scale
from glmflow.families.response import Response
from glmflow.model.estimands import Estimand, OfPredictors, Rescaled, Restricted
from glmflow.model.gaps import Gap, deepest, gap_where
from glmflow.model.sums import RowWeights, WeightedSums
from glmflow.model.uncertainty import Estimates, Uncertainty
from glmflow.terms.design import columns_of

UNIT_ROWS = 1000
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
    """Values on a link scale, on which `unit` is a large change. `back` takes them to the response's scale.

    `forward` is its inverse. `has_no_mean` marks the rows whose predictor is outside the link's range.
    """

    estimand: Estimand
    uncertainty: Uncertainty
    back: Callable[[Array], Array]
    forward: Callable[[Array], Array]
    unit: float = 1.0
    has_no_mean: Mask = field(default_factory=lambda: np.zeros(1, bool))

    @cached_property
    def on_link_scale(self) -> Estimates:
        return self.uncertainty.of(self.estimand)

    def differences(self, first: Index, second: Index) -> Estimates:
        """The rows `first` less the rows `second`, on the link scale."""
        return self.uncertainty.of(WeightedSums(self.estimand, RowWeights.differences(first, second)))

    def compared(self, first: Index, second: Index, scale: Scale) -> "Linked":
        """The same differences, but between the values on the response's scale, their logs or log odds."""
        return self.summed_on(scale, [RowWeights.differences(first, second)])

    def summed_on(self, scale: Scale, sums: Sequence[RowWeights]) -> "Linked":
        """Weighted sums of the values on the response's scale, or of their logs or log odds."""
        rescaled = Rescaled(self.estimand, lambda eta: on_own_scale(scale, self.back(eta)), self.unit)
        has_errors = self.uncertainty.fits.roots is not None  # most of a large dredge have none
        gaps = self._no_answer if has_errors else gap_where(self.has_no_mean, Gap.OUT_OF_RANGE)
        return summed(Restricted(rescaled, gaps), self.uncertainty, sums)

    @cached_property
    def _moments(self) -> tuple[Array, Array]:
        return self.on_link_scale.moments(self.back)

    @cached_property
    def is_unbounded(self) -> Mask:
        return np.asarray(self._no_answer != Gap.NONE)

    @cached_property
    def gaps(self) -> Index:
        """The `Gap` of each row that lacks its estimate or its limits."""
        overflows = gap_where(
            np.isnan(self._moments[1]) & (self.on_link_scale.gaps == Gap.NONE), Gap.TOO_LARGE
        )
        return deepest(self._no_answer, self.on_link_scale.gaps, overflows)

    @cached_property
    def _no_answer(self) -> Index:
        """Of the rows with no finite answer: outside the link's range, or on their way to infinity.

        A separated fit gives such a row whatever large value its search stopped at.
        """
        estimate = self._moments[0]
        gaps = np.where(self.has_no_mean, Gap.OUT_OF_RANGE, gap_where(np.isinf(estimate), Gap.TOO_LARGE))
        directions = self.uncertainty.fits.limits
        if directions is None or not directions.any():
            return gaps
        block = self.uncertainty.block
        seen = block.problem.y.observed
        seen = seen if block.outcome.transform is None else block.outcome.transform.inverse(seen)
        is_past_the_data = np.abs(estimate) > np.abs(block.family.mean_bounds or seen).max()
        return deepest(gaps, gap_where(is_past_the_data, self.on_link_scale.gaps))

    def moments(self) -> tuple[Array, Array]:
        """The estimate and its standard error on the response's scale."""
        estimate, std_error = np.where(self.is_unbounded, np.nan, self._moments)
        return estimate, std_error

    def estimate(self, confidence: float) -> Estimate:
        with np.errstate(all="ignore"):
            ends = np.where(self.is_unbounded, np.nan, self.back(self.on_link_scale.limits(confidence)))
        return Estimate(*self.moments(), np.minimum(*ends), np.maximum(*ends))

    def read_on(self, scale: Scale) -> "Linked":
        """For values that lie on `scale` already."""
        return replace(self, back=partial(from_scale, scale), forward=LINKS_OF_SCALES[scale])


def summed(estimand: Estimand, uncertainty: Uncertainty, sums: Sequence[RowWeights]) -> Linked:
    """The `sums` are applied in turn, as a slope's and then a contrast's, and stay on their own scale."""
    for own in sums:
        estimand = WeightedSums(estimand, own)
    return Linked(estimand, uncertainty, np.asarray, np.asarray)


def on_own_scale(scale: Scale, values: Array) -> Array:
    return LINKS_OF_SCALES[scale](values)


def working_predictor(family: Family, part: str) -> Quantity:
    """One of the family's predictors, left on its working scale, where an extreme value keeps its digits."""
    position = family.position(part)
    return Quantity(lambda *s: s[position], "identity")


def linked(
    uncertainty: Uncertainty,
    members: Index,
    predictors: Sequence[Predictor],
    quantity: Quantity | None = None,
    y: Response | None = None,
) -> Linked:
    """The typical response, or another `quantity`, with random effects at zero.

    `members` are those of its block whose fits `uncertainty` holds. A row that the data cannot estimate,
    such as a combination of levels that was never sampled, is NaN. `y` may give each row its trials.
    """
    block = uncertainty.block
    unit = mean_unit(block)
    estimable = _estimable(block, members, uncertainty.fits.masks, predictors[0])[uncertainty.position]
    if quantity is None and block.family.has_linked_mean:
        eta = OfPredictors(predictors, None, estimable, unit)
        return Linked(eta, uncertainty, partial(_from_link, block), partial(_to_link, block), unit)
    low, high = (quantity is None and block.family.mean_bounds) or (0, 1)
    quantity = quantity or response_quantity(block, y)
    scale = quantity.scale
    return Linked(
        OfPredictors(predictors, partial(_of_predictors, block, quantity), estimable, unit),
        uncertainty,
        back=lambda value: low + (high - low) * from_scale(scale, value),
        forward=lambda value: on_own_scale(scale, (value - low) / (high - low)),
    )


def _of_predictors(block: Block, quantity: Quantity, *eta: Array) -> Array:
    s = block.likelihood.scales(*eta)
    value = quantity.linked(*s) if quantity.linked else on_own_scale(quantity.scale, quantity.of(*s))
    return np.asarray(value + 0 * eta[0])  # one for each row, even if constant


def response_quantity(block: Block, y: Response | None) -> Quantity:
    """The expected response where several predictors share in it: as a share of its range, if it has one."""
    family = block.family
    mean = partial(family.reported_mean, y)
    linked = family.linked_mean(y)
    if family.mean_bounds is None:
        return Quantity(mean, "log", linked)
    low, high = family.mean_bounds
    return Quantity(lambda *s: (mean(*s) - low) / (high - low), "logit", linked)


def mean_unit(block: Block) -> float:
    """A large change in the mean's predictor. Some of the rows give it well enough."""
    y = block.problem.y
    return block.likelihood.unit(y.take(slice(None, None, 1 + len(y) // UNIT_ROWS)))


def as_left_side(block: Block, values: Array) -> Array:
    """Values in the column's units, through any transform."""
    transform = block.outcome.transform
    return values if transform is None or transform.branch is None else transform.branch.curve(values)[0]


def _to_link(block: Block, mean: Array) -> Array:
    mean = as_left_side(block, mean)
    return np.log(mean) if block.family.models_logarithm else block.likelihood.link.forward(mean)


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
    for part in block.candidate.mean_parts:
        named = block.predictors[part]
        assert named.design is not None
        pool, new = named.design.columns, mean.columns.values[named.slots]
        if pool.full_rank:
            continue
        for rows, member, mask in zip(estimable, members, masks[:, named.slots], strict=True):
            columns = columns_of(block.members.layout(int(member)) if part == "mean" else named.layout)
            is_kept = mask[columns] | np.isin(columns, named.design.intercept.columns)
            rows &= _follow_aliasing(pool, new, columns[is_kept], columns[~is_kept])
    return estimable


def _follow_aliasing(pool: ModelMatrix, new: Array, kept: Index, aliased: Index) -> Mask:
    if not len(aliased):
        return np.ones(1, bool)
    aliasing = np.linalg.lstsq(pool.factor[:, kept] / pool.lengths[kept], pool.factor[:, aliased])[0]
    implied = aliasing.T @ (new[kept] / pool.lengths[kept, None])
    size = np.abs(pool.extremes[:, aliased]).max(axis=0)[:, None]
    return np.asarray(~np.any(np.abs(new[aliased] - implied) > 1e-6 * size + 1e-12, axis=0))
