"""Expected values of the response at given rows, with limits formed on the link scale."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from glmflow.arrays import Array, Index, Mask
from glmflow.candidates.block import Block
from glmflow.engine.fits import Fits
from glmflow.engine.problem import Predictor
from glmflow.families.links import Scale, from_scale
from glmflow.inference.estimates import wald_df
from glmflow.language.evaluator import Evaluator
from glmflow.model.sizes import blank_response
from glmflow.model.wald import critical_value
from glmflow.terms.design import columns_of

STEP = 1e-5
RUNS_AWAY = 1e-3  # a value that moves this much along a direction that is infinite has no standard error


class Estimate(NamedTuple):
    estimate: Array
    std_error: Array
    conf_low: Array
    conf_high: Array


class Quantity(NamedTuple):
    """A function of the family's predictors `s`, and the scale on which its limits are formed."""

    of: Callable[..., Array]
    scale: Scale


@dataclass(frozen=True, eq=False)
class Linked:
    """Values (..., rows) on a link scale, which `back` takes to the response's.

    `spread` is (..., rows, any): a root of their covariance or, if `sampled`, their posterior draws.
    `drift` holds, likewise, how they move along the directions in which the fit ran to infinity.
    """

    value: Array
    spread: Array
    drift: Array
    df: Array
    back: Callable[[Array], Array]
    sampled: bool = False
    # For Satterthwaite's df: the values' gradients, and the slopes of the coefficients' covariance.
    sensitivity: tuple[Array, Array] | None = None

    def first(self) -> "Linked":
        """The values of the first member alone."""
        own = None if self.sensitivity is None else (self.sensitivity[0][0], self.sensitivity[1][0])
        return Linked(self.value[0], self.spread[0], self.drift[0], self.df[0], self.back, self.sampled, own)

    def with_satterthwaite_df(self) -> "Linked":
        if self.sensitivity is None:
            return self
        gradient, slopes = self.sensitivity
        changes = np.einsum("...ri,...kij,...rj->...rk", gradient, slopes, gradient)
        with np.errstate(all="ignore"):
            df = 2 * (self.spread**2).sum(axis=-1) ** 2 / (changes**2).sum(axis=-1)
        return replace(self, df=np.where(df > 0, df, np.inf))

    def combined(self, weights: Array) -> "Linked":
        """Weighted sums of the rows, on the link scale. `weights` is (sums, rows)."""

        def summed(values: Array) -> Array:
            unknown = (weights != 0) @ np.isnan(values)
            return np.where(unknown, np.nan, weights @ np.nan_to_num(values))

        df = np.where(weights != 0, self.df[..., None, :], np.inf).min(axis=-1)
        value = summed(self.value[..., None])[..., 0]
        own = None if self.sensitivity is None else (summed(self.sensitivity[0]), self.sensitivity[1])
        sums = Linked(value, summed(self.spread), summed(self.drift), df, self.back, self.sampled, own)
        return sums.with_satterthwaite_df()

    def on_link_scale(self) -> "Linked":
        return replace(self, back=lambda value: value)

    @property
    def std_error(self) -> Array:
        if self.sampled:
            return np.asarray(self.spread.std(axis=-1, ddof=1))
        std_error = np.sqrt(np.einsum("...k,...k->...", self.spread, self.spread))
        return np.where(
            np.abs(self.drift).max(axis=-1, initial=0) > RUNS_AWAY, np.nan, std_error + 0 * self.value
        )

    def moments(self) -> tuple[Array, Array]:
        """The estimate and its standard error on the response's scale."""
        with np.errstate(all="ignore"):
            if self.sampled:
                draws = self.back(self.spread)
                return draws.mean(axis=-1), draws.std(axis=-1, ddof=1)
            step = STEP * 10 * self.std_error
            return self.back(self.value), np.abs(
                self.back(self.value + step) - self.back(self.value - step)
            ) / (STEP * 20)

    def estimate(self, confidence: float) -> Estimate:
        with np.errstate(all="ignore"):
            if self.sampled:
                ends = self.back(
                    np.quantile(self.spread, [(1 - confidence) / 2, (1 + confidence) / 2], axis=-1)
                )
            else:
                reach = critical_value(confidence, self.df) * self.std_error
                ends = self.back(np.array([self.value - reach, self.value + reach]))
        return Estimate(*self.moments(), np.minimum(*ends), np.maximum(*ends))


def has_linked_mean(block: Block) -> bool:
    """Whether the expected response follows from the mean's predictor alone."""
    return "zero" not in block.family.parts and not block.family.has_thresholds


@np.errstate(all="ignore")  # a fit at a limit has infinite parts
def linked(
    block: Block,
    members: Index,
    fits: Fits,
    predictors: Sequence[Predictor],
    quantity: Quantity | None = None,
    evaluator: Evaluator | None = None,
) -> Linked:
    """(members, rows): the expected response, or another `quantity`, with random effects at zero.

    `fits` are those of `members`, with their roots. A row that the data cannot estimate, such as a
    combination of levels that was never sampled, is NaN. `evaluator` may give each row its own trials.
    """
    assert fits.roots is not None
    if quantity is not None:
        back: Callable[[Array], Array] = partial(from_scale, quantity.scale)
    elif has_linked_mean(block):
        back = partial(_from_link, block)
    else:
        quantity, back = _expected_response(block, evaluator)
    value_at = partial(_value, block, quantity)
    eta = [predictor.at(fits.coefficients) for predictor in predictors]
    value = np.where(_estimable(block, members, fits.masks, predictors[0]), value_at(*eta), np.nan)
    if fits.posterior is not None:
        draws = (
            value_at(*(predictor.at(fits.posterior.draws) for predictor in predictors)).mT
            + 0 * value[..., None]
        )
        return Linked(
            draws.mean(axis=-1), draws, draws[..., :0], np.full(value.shape, np.inf), back, sampled=True
        )
    gradient = np.zeros((*value.shape, block.problem.size))
    for k, predictor in enumerate(predictors[:1] if quantity is None else predictors):
        up, down = (value_at(*(e + step * (j == k) for j, e in enumerate(eta))) for step in (STEP, -STEP))
        slope = np.ones(1) if quantity is None else (up - down) / (2 * STEP)
        gradient[..., predictor.slots] = slope[..., None] * predictor.columns.values.T
    runs_away = fits.limits is not None and fits.limits.any()
    drift = gradient @ fits.limits if fits.limits is not None and runs_away else gradient[..., :0]
    df = np.where((gradient != 0) & fits.masks[:, None], wald_df(block, fits)[:, None], np.inf).min(
        axis=-1, initial=np.inf
    )
    slopes = None if fits.satterthwaite is None else fits.satterthwaite.covariance_slopes
    sensitivity = None if slopes is None else (gradient, slopes)
    return Linked(value, gradient @ fits.roots, drift, df, back, False, sensitivity).with_satterthwaite_df()


def _value(block: Block, quantity: Quantity | None, *eta: Array) -> Array:
    if quantity is None:
        return eta[0]
    value = quantity.of(*block.likelihood.scales(*eta)) + 0 * eta[0]
    return np.asarray({"identity": np.asarray, "log": np.log, "logit": logit}[quantity.scale](value))


def _expected_response(
    block: Block, evaluator: Evaluator | None
) -> tuple[Quantity, Callable[[Array], Array]]:
    """Where several predictors share in it; and the way back from the scale of its limits."""
    family = block.family
    if family.has_thresholds:  # as a share of the way from the lowest class to the highest
        steps = len(family.parameters)
        return Quantity(lambda *s: (family.mean(*s) - 1) / steps, "logit"), lambda at: 1 + steps * expit(at)
    y = None if evaluator is None else blank_response(block, evaluator, typical=True)
    scale: Scale = "logit" if family.scale == "logit" else "log"
    return Quantity(family.mean if y is None else partial(family.row_mean, y), scale), partial(
        from_scale, scale
    )


def _from_link(block: Block, eta: Array) -> Array:
    """A limit that passes the end of the link's range stops there."""
    likelihood, transform = block.likelihood, block.outcome.transform
    if likelihood.side:
        eta = likelihood.side * np.maximum(likelihood.side * eta, 0)
    own = [np.zeros(1)] * len(block.parts)
    mean = likelihood.family.mean(*likelihood.scales(eta, *own))
    return mean if transform is None else transform.inverse(mean)


def _estimable(block: Block, members: Index, masks: Mask, mean: Predictor) -> Mask:
    """Where an aliased column depends on the others in the new row as it does in the data."""
    estimable = np.ones((len(members), mean.columns.values.shape[1]), bool)
    pool = block.design.columns
    for row, member, mask in (
        zip(estimable, members, masks[:, block.mean], strict=True) if not pool.full_rank else ()
    ):
        columns = columns_of(block.members.layout(int(member)))
        is_kept = mask[columns] | np.isin(columns, block.design.intercept.columns)
        kept, aliased = columns[is_kept], columns[~is_kept]
        if len(aliased):
            recipe = np.linalg.lstsq(pool.factor[:, kept] / pool.lengths[kept], pool.factor[:, aliased])[0]
            gap = mean.columns.values[aliased] - recipe.T @ (
                mean.columns.values[kept] / pool.lengths[kept, None]
            )
            size = np.abs(pool.extremes[:, aliased]).max(axis=0)[:, None]
            row &= ~np.any(np.abs(gap) > 1e-6 * size + 1e-12, axis=0)
    return estimable
