"""Whether the residuals' centre or spread changes with the fitted value or a predictor."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, shared_ranks, slices
from glmflow.checks import mends
from glmflow.checks.check import check, tested_rows
from glmflow.checks.f_tests import f_test
from glmflow.checks.finding import TOO_FEW, Finding, Verdict, judge, passed, untested
from glmflow.checks.fit import Fit, shared
from glmflow.checks.spread import Sizes
from glmflow.language.values import Column, Factor

FEWEST_DF = 6
AXES_AT_ONCE = 32


class ResidualPattern(NamedTuple):
    """`share` is how much of the residuals' variance it explains. No `name` means the fitted value."""

    p_value: float
    share: float
    is_curve: bool
    name: str | None
    distinct: int


def ranks(values: Array) -> tuple[Array, int]:
    """Places from 0 to 1, which ties share, and the number of distinct values."""
    # Fitted values that should tie may differ in their last digits.
    rounded = np.round((values - values.min()) / (np.ptp(values) or 1), 12)
    midranks, position = shared_ranks(rounded)
    return ((midranks - 0.5) / len(values))[position], len(midranks)


def fitted_order(fit: Fit) -> Array:
    """The tested rows' fitted values without random effects, whose estimates follow the residuals."""
    return fit.population.take(fit.tested.rows).mean


@check(coverage=tested_rows, symbol="R²")
def residual_pattern(fit: Fit) -> Finding:
    """F tests for a curve in the residuals' normal scores, and for a trend in their size.

    The statistic is the share of variance that the clearest pattern explains, and its p-value is multiplied
    by the number of tests. Ramsey (1969), JRSS B 31, 350-371; Glejser (1969), JASA 64, 316-323.
    """
    if fit.tested.df_residual < FEWEST_DF:
        return untested(TOO_FEW)
    patterns = patterns_in(fit)
    if not patterns:
        return untested("the model leaves no room for a pattern")
    # A curve in one predictor also bends the plot against the fit, and swells the spread at its ends.
    least = patterns[0].p_value
    share = patterns[0].share
    p_value = min(1.0, least * len(patterns))
    clear = [pattern for pattern in patterns if pattern.p_value <= least**0.5]
    found = min(clear, key=lambda one: (not one.is_curve, one.name is None, one.p_value, -one.share))
    if (verdict := judge(p_value, share, notable=0.002, grave=0.02)) == Verdict.OK:
        return passed(share, p_value, "No sign of a curve, or of a trend in the spread.")
    return Finding(share, p_value, verdict, *_explained(fit, found))


@shared
def patterns_in(fit: Fit) -> list[ResidualPattern]:
    """Every pattern that can be tested, the clearest first."""
    found = _patterns(fit) if fit.tested.df_residual >= FEWEST_DF else ()
    return sorted(
        (one for one in found if np.isfinite(one.p_value)), key=lambda one: (one.p_value, -one.share)
    )


def spread_follows(fit: Fit) -> str | None:
    """The predictor with which the residuals' spread changes most clearly."""
    return next((one.name for one in patterns_in(fit) if one.name and not one.is_curve), None)


def _explained(fit: Fit, found: ResidualPattern) -> tuple[str, str]:
    against = f"`{found.name}`" if found.name else "the fitted value"
    if not found.is_curve:
        meaning = f"The spread of the residuals changes with {against}, so some intervals are too narrow."
        return meaning, mends.varying_spread(fit, found.name)
    if found.name is None:
        meaning = (
            "The residuals curve with the fitted value: the link may be wrong, or an interaction missing."
        )
        return meaning, mends.other_link(fit)
    meaning = f"The residuals curve with {against}, so that relation may need another shape."
    return meaning, mends.curved(fit, found.name, found.distinct)


def _patterns(fit: Fit) -> Iterator[ResidualPattern]:
    tested = fit.tested
    own = tested.residuals
    # Randomising a 0/1 residual only adds noise, and a quasi family has no quantiles to trust.
    scores = tested.scores if fit.has_distribution and not own.is_binary else own.standardised
    left = tested.unexplained(scores)
    sizes = Sizes(tested, left, squared=not fit.has_distribution)
    # In Cox's model a change in spread is one in the hazards' ratio, which has its own check.
    has_spread = fit.family.has_row_distribution and not own.is_binary and len(sizes) > FEWEST_DF
    axes: dict[str | None, Column] = {None: fitted_order(fit)}
    axes.update((name, column[tested.rows]) for name, column in fit.predictors.items())
    for name, column in axes.items():
        if isinstance(column, Factor) and has_spread:
            yield ResidualPattern(
                *sizes.between(column), is_curve=False, name=name, distinct=len(column.levels)
            )
    numeric = {name: column for name, column in axes.items() if not isinstance(column, Factor)}
    for name, distinct, bends, curves in _shapes(fit, numeric):
        if distinct > 2:
            curve = f_test(left, curves, tested.df_residual, is_standard=own.is_binary)
            yield ResidualPattern(*curve, is_curve=True, name=name, distinct=distinct)
        if distinct > 1 and has_spread:
            yield ResidualPattern(*sizes.along(bends[:2]), is_curve=False, name=name, distinct=distinct)


def _shapes(fit: Fit, axes: dict[str | None, Array]) -> Iterator[tuple[str | None, int, Array, Array]]:
    """Each axis's count of values, three polynomials of its ranks, and what the model leaves of two.

    Many axes share each pass over the model's columns.
    """
    tested = fit.tested
    names = list(axes)
    for run in slices(len(names), AXES_AT_ONCE):
        some = names[run]
        places, distinct = zip(*(ranks(axes[name]) for name in some), strict=True)
        line = 2 * np.array(places) - 1
        bends = np.stack([line, line * line - 1 / 3, line * (line * line - 0.6)], axis=1)
        weighted = bends[:, 1:] * tested.root_weights / tested.root_weights.max()
        curves = tested.unexplained(weighted.reshape(-1, tested.n)).reshape(weighted.shape)
        yield from zip(some, distinct, bends, curves, strict=True)
