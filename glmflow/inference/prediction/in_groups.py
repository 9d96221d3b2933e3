"""Expected values in groups that the data hold, with the error of those groups' effects."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.model.estimands import STEP, Estimand
from glmflow.model.expectation import Linked, mean_unit
from glmflow.model.integrals import normal_mean
from glmflow.model.known_groups import KnownGroups
from glmflow.model.marginal import expected, is_integrated
from glmflow.model.posterior import PosteriorUncertainty
from glmflow.model.row_design import RowDesign
from glmflow.model.uncertainty import Estimates, Uncertainty
from glmflow.model.wald import WaldEstimates

DIFFERENCE = 0.01  # standard errors, in the slope of the effects by a coefficient
NO_SCATTER = -40.0  # added to the log of sigma


class GroupShare(NamedTuple):
    """What known groups add to the mean's predictor of one fit.

    `shift` is (points, rows). About a lone point it has a `variance`, and it moves with the coefficients by
    `slopes` (rows, coefficients). `variance_error` is the standard error of `variance`.
    """

    shift: Array
    variance: Array
    slopes: Array
    variance_error: Array


@dataclass(frozen=True, eq=False)
class LinkedInGroups(Linked):
    """`estimates` lie about the groups' estimated effects, and `mean`, if given, is integrated over them."""

    estimates: Estimates = field(kw_only=True)
    mean: Array | None = field(kw_only=True)

    @cached_property
    def on_link_scale(self) -> Estimates:
        return self.estimates

    @cached_property
    def _moments(self) -> tuple[Array, Array]:
        centre, std_error = self.estimates.moments(self.back)
        return centre if self.mean is None else np.where(np.isnan(centre), np.nan, self.mean), std_error


@dataclass(frozen=True, eq=False)
class _WithModes(Estimand):
    """An estimand at the groups' modes, whose Jacobian also holds their `slopes`. For one fit only."""

    of: Estimand
    slopes: Array

    def at(self, x: Array) -> Array:
        return self.of.at(x)

    def jacobian(self, x: Array) -> Array:
        return self.of.jacobian(x) + self.slopes

    def estimable(self) -> Mask:
        return self.of.estimable()

    def gaps(self, x: Array) -> Index:
        return self.of.gaps(x)

    def is_saturated(self, x: Array) -> Mask:
        return self.of.is_saturated(x)


def group_share(uncertainty: Uncertainty, known: KnownGroups) -> GroupShare:
    """Of one fit. The slopes carry the error of the variances too (Kackar & Harville 1984)."""
    fits, member = uncertainty.fits, int(np.arange(len(uncertainty.fits))[uncertainty.position].item())
    if fits.posterior is not None:
        return GroupShare(known.drawn(fits, member), np.zeros(1), np.zeros(1), np.zeros(1))
    x = fits.coefficients[member]
    root = uncertainty.root.reshape(len(x), -1)
    std_error = np.linalg.norm(root, axis=1)
    moved = np.flatnonzero((std_error > 0) & np.isfinite(std_error + fits.variances[member]))
    steps = DIFFERENCE * std_error[moved, None]
    with np.errstate(all="ignore"):
        mean, variance = known.conditional(
            np.vstack([x, x + steps * np.eye(len(x))[moved]]), fits.masks[member]
        )
    slopes = np.zeros((mean.shape[1], len(x)))
    slopes[:, moved] = ((mean[1:] - mean[0]) / steps).T
    variance_error = np.linalg.norm(((variance[1:] - variance[0]) / steps).T @ root[moved], axis=1)
    return GroupShare(mean[:1], variance[0], slopes, variance_error)


def shifted(rows: RowDesign, shift: Array) -> RowDesign:
    """With `shift` added to the mean's predictor, and only the scatter that the known groups leave."""
    assert rows.known is not None
    added = [shift, np.full(len(rows), NO_SCATTER)] if rows.known.holds_residual else [shift]
    moved = [
        replace(predictor, offset=own if predictor.offset is None else predictor.offset + own)
        for predictor, own in zip(rows.predictors, added, strict=False)
    ]
    return replace(rows, predictors=[*moved, *rows.predictors[len(moved) :]], known=None)


def predicted(uncertainty: Uncertainty, members: Index, rows: RowDesign) -> Linked:
    """The expected response. Rows in known groups take one fit at a time."""
    if rows.known is None:
        return expected(uncertainty, members, rows)
    return expected_in_groups(uncertainty, members, rows, group_share(uncertainty, rows.known))


@np.errstate(all="ignore")
def expected_in_groups(
    uncertainty: Uncertainty, members: Index, rows: RowDesign, share: GroupShare
) -> Linked:
    def at(shift: Array) -> Linked:
        return expected(uncertainty, members, shifted(rows, shift))

    centre = share.shift.mean(axis=0)
    linked = at(centre)
    x = uncertainty.x
    mean = None
    estimates: Estimates
    if isinstance(uncertainty, PosteriorUncertainty):
        estimates = uncertainty.of_draws(linked.estimand, at(share.shift).estimand.at(uncertainty.points))
    else:
        unit = mean_unit(uncertainty.block)
        above, below = (at(centre + side * STEP * unit).estimand.at(x) for side in (1, -1))
        estimates = about_modes(uncertainty, linked.estimand, share, (above - below) / (2 * STEP * unit))
        if is_integrated(uncertainty.block):
            mean = normal_mean(lambda own: linked.back(at(own).estimand.at(x)), centre, share.variance, unit)
    kept = (linked.estimand, uncertainty, linked.back, linked.forward, linked.unit, linked.has_no_mean)
    return LinkedInGroups(*kept, estimates=estimates, mean=mean)


def about_modes(
    uncertainty: Uncertainty, estimand: Estimand, share: GroupShare, slope: Array
) -> WaldEstimates:
    """Of an estimand at the groups' modes, which has this `slope` in the mean's predictor.

    The df are Satterthwaite's for the sum of two variances, whose errors add, since they have one source.
    """
    fixed = uncertainty.of(_WithModes(estimand, slope[..., None] * share.slopes))
    total = fixed.std_error**2 + slope**2 * share.variance
    error = fixed.std_error**2 * np.sqrt(2 / fixed.df) + slope**2 * share.variance_error
    # A variance near zero has a large error, but the groups still replicate the row as they do a coefficient.
    mean = uncertainty.block.mean
    is_fitted = uncertainty.fits.masks[uncertainty.position][..., mean]
    least = np.min(
        uncertainty.coefficients().df[..., mean], where=is_fitted, initial=len(uncertainty.block.problem.y)
    )
    df = np.where(np.isfinite(fixed.df) & (error > 0), np.maximum(2 * (total / error) ** 2, least), fixed.df)
    # Whole df keep the t quantiles few.
    df = np.where(df > 10, np.round(df), np.round(df, 1))
    return WaldEstimates(fixed.value, np.sqrt(total), df, fixed.gaps)
