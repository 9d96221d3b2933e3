"""Splines with no penalty, `bs` and `ns`, whose columns are those of R's package splines."""

from collections.abc import Callable

import numpy as np

from glmflow.arrays import Array
from glmflow.language.deparse import deparse
from glmflow.language.functions.lists import listed
from glmflow.language.functions.site import Site, as_numbers, taught
from glmflow.language.syntax import Expression, Number
from glmflow.language.values import Matrix

CUBIC = 3
THREE = Number(CUBIC)
HIGHEST_DEGREE = 10
MOST_DF = 500
NUDGE = 1 / 8  # of the way to the next knot: where R puts a quantile that falls on an end


def bs(
    site: Site,
    x: Expression,
    df: Expression | None = None,
    knots: Expression | None = None,
    degree: Expression = THREE,
    *,
    Boundary_knots: Expression | None = None,
) -> Matrix:
    """B-splines, less the first. Past the end knots their last pieces go on."""
    order = site.whole(degree, "the degree of `bs`", 1, HIGHEST_DEGREE)
    numbers = site.numbers(x)
    breaks = _breaks(site, x, df=df, knots=knots, ends=Boundary_knots, least_df=order)
    return _matrix(_b_splines(breaks, order, numbers))


def ns(
    site: Site,
    x: Expression,
    df: Expression | None = None,
    knots: Expression | None = None,
    *,
    Boundary_knots: Expression | None = None,
) -> Matrix:
    """Natural cubic splines: they have no curvature at the end knots, and go straight on past them."""
    numbers = site.numbers(x)
    breaks = _breaks(site, x, df=df, knots=knots, ends=Boundary_knots, least_df=1)
    inside = np.clip(numbers, breaks[0], breaks[-1])
    values = _b_splines(breaks, CUBIC, inside)
    if (inside != numbers).any():
        values += _b_splines(breaks, CUBIC, inside, derivative=1) * (numbers - inside)
    curvatures = _b_splines(breaks, CUBIC, breaks[[0, -1]], derivative=2)
    return _matrix(np.linalg.qr(curvatures, mode="complete")[0][:, 2:].T @ values)


def _matrix(values: Array) -> Matrix:
    return Matrix(values, tuple(str(j + 1) for j in range(len(values))) if len(values) > 1 else ("",))


def _b_splines(breaks: Array, degree: int, x: Array, derivative: int = 0) -> Array:
    """(splines, rows), without the one that is 1 at the lower end."""
    from scipy.interpolate import BSpline

    knots = np.pad(breaks, degree, mode="edge")
    coefficients = np.eye(len(knots) - degree - 1)[:, 1:]
    if np.isnan(breaks).any():
        return np.full((coefficients.shape[1], len(x)), np.nan)
    return np.ascontiguousarray(BSpline(knots, coefficients, degree)(x, nu=derivative).T)


def _breaks(
    site: Site,
    x: Expression,
    *,
    df: Expression | None,
    knots: Expression | None,
    ends: Expression | None,
    least_df: int,
) -> Array:
    """The end knots, and between them those given or, for `df`, quantiles of the rows fitted."""
    name = site.call.function
    if df is not None and knots is not None:
        raise site.refusal(f"`{name}` takes `df` or `knots`, but not both.", "Keep one.")
    columns = least_df if df is None else site.whole(df, f"the `df` of `{name}`", least_df, MOST_DF)
    inner, outer = (
        None if own is None else np.sort(as_numbers(listed(site, own), own)) for own in (knots, ends)
    )
    if outer is not None and not (len(outer) == 2 and outer[0] < outer[1]):
        raise site.refusal(
            "`Boundary.knots` takes two different numbers.", "Write it as in `c(0, 10)`.", ends
        )
    count = columns - least_df if inner is None else len(inner)
    numbers = site.numbers(x)

    def lesson() -> Array:
        present = taught(site.scope, numbers)
        present = present[np.isfinite(present)]
        if outer is not None:
            present = present[(present >= outer[0]) & (present <= outer[1])]
        if (distinct := len(np.unique(present))) <= count + least_df:
            if site.scope.outcome(x).flaws or np.isnan(numbers).all():
                return np.full(count + 2, np.nan)  # the flaw is the better message
            cause = f"`{deparse(site.call)}` needs {count + least_df + 1} different values of `{deparse(x)}`"
            raise site.refusal(
                f"{cause}, but the rows used have {distinct}.", "Give it fewer `df` or `knots`."
            )
        low, high = (present.min(), present.max()) if outer is None else outer
        between = _quantile_knots(present, count, low, high) if inner is None else inner
        if not ((low < between) & (between < high)).all():
            cause = f"the knots of `{deparse(site.call)}` do not all lie between {low:g} and {high:g}."
            raise site.refusal(cause, "Give it `knots` inside the range of the data.")
        return np.asarray(np.r_[low, between, high])

    return site.learn(lesson)


def _quantile_knots(x: Array, count: int, low: float, high: float) -> Array:
    knots = np.quantile(x, np.linspace(0, 1, count + 2)[1:-1])
    if (knots > low).any():
        knots[knots == low] += NUDGE * (knots[knots > low].min() - low)
    if (knots < high).any():
        knots[knots == high] -= NUDGE * (high - knots[knots < high].max())
    return np.asarray(knots)


FUNCTIONS: dict[str, Callable[..., object]] = {"bs": bs, "ns": ns}
