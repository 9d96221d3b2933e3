"""Functions that make factors, or take them back to numbers."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from glmflow.arrays import Array
from glmflow.language.factors import crossed, to_factor, with_levels, without_unused
from glmflow.language.functions.lists import listed, listed_labels
from glmflow.language.functions.logic import require_levels
from glmflow.language.functions.site import Site, as_numbers, read_levels, taught
from glmflow.language.syntax import Expression, Logical, Number
from glmflow.language.values import Column, Factor
from glmflow.number_text import number_label

MOST_INTERVALS = 10_000
THREE = Number(3.0)


def relabelled(site: Site, factor: Factor, labels: Expression) -> Factor:
    """Levels that are given the same label are merged."""
    names = listed_labels(site, labels)
    if len(names) != len(factor.levels):
        cause = f"`{site.call.function}` has {len(names)} labels for {len(factor.levels)} levels."
        raise site.refusal(cause, "Give one label for each.", labels)
    return with_levels(Factor(factor.codes, tuple(names)), list(dict.fromkeys(names)))


def factor(
    site: Site, x: Expression, levels: Expression | None = None, labels: Expression | None = None
) -> Factor:
    given = to_factor(site.column(x))
    result = Factor(given.codes, given.levels)
    if levels is not None or labels is not None:
        # Labels go by position, so new rows need the levels that the rows fitted had.
        order = (
            site.learn(lambda: without_unused(given).levels)
            if levels is None
            else listed_labels(site, levels)
        )
        if len(set(order)) < len(order):
            raise site.refusal("`factor` is given the same level twice.", at=levels)
        result = with_levels(result, order)
        mend = "Add it to `levels`, or leave such rows out with data.filter."
        site.flag((result.codes < 0) & (given.codes >= 0), x, "which is not among the levels given.", mend)
    return result if labels is None else relabelled(site, result, labels)


def as_factor(site: Site, x: Expression) -> Factor:
    return factor(site, x)


def relevel(site: Site, x: Expression, ref: Expression) -> Factor:
    given = factor(site, x)
    baseline = site.constant(ref)
    if not isinstance(baseline, Factor):
        cause = "`relevel` needs the baseline's name: a number could be its name or its position."
        raise site.refusal(cause, f'Write the level in quotes, as "{number_label(baseline[0])}".', ref)
    require_levels(site, x, given, baseline)
    return with_levels(given, sorted(given.levels, key=lambda level: level not in listed_labels(site, ref)))


def combine(site: Site, left: Expression, right: Expression) -> Factor:
    """A level for each combination that occurs, with the right side's changing fastest."""
    codes, pairs = crossed(to_factor(site.column(left)), to_factor(site.column(right)))
    levels = tuple(map(":".join, pairs))
    if len(set(levels)) < len(levels):
        raise site.refusal("two combinations get the same name.", "Take the colons out of their levels.")
    return Factor(codes, levels)


def as_numeric(site: Site, x: Expression) -> Array:
    """The numbers that a factor's levels spell, never their positions."""
    column = site.column(x)
    if not isinstance(column, Factor) or column.logical:
        return as_numbers(column, x)
    numbers = read_levels(column)
    mend = "Give each level its number with `ifelse` or `case_when`."
    site.flag(np.isnan(numbers) & (column.codes >= 0), x, "which `as.numeric` cannot read.", mend)
    return numbers


def equal_breaks(numbers: Array, intervals: int) -> Array:
    """Intervals of one width, with the outer limits moved out by a thousandth of the range."""
    present = numbers[np.isfinite(numbers)]
    low, high = (present.min(), present.max()) if len(present) else (0.0, 0.0)
    margin = (high - low or abs(low) or 1.0) / 1000
    if low == high:
        return np.linspace(low - margin, high + margin, intervals + 1)
    breaks = np.linspace(low, high, intervals + 1)
    breaks[[0, -1]] = low - margin, high + margin
    return breaks


def interval_labels(breaks: Array, right: bool, closed: bool, least_digits: int) -> tuple[str, ...]:
    for digits in range(least_digits, 18):
        limits = [f"{limit + 0:.{digits}g}".replace("inf", "Inf") for limit in breaks]
        if len(set(limits)) == len(limits):
            break
    if np.isinf(breaks[[0, -1]]).all():
        limits[-1] = " Inf"  # R pads it to the width of -Inf
    labels = [f"({low},{high}]" if right else f"[{low},{high})" for low, high in pairwise(limits)]
    if closed:
        end = 0 if right else -1
        labels[end] = f"[{labels[end][1:-1]}]"
    return tuple(labels)


def cut(
    site: Site,
    x: Expression,
    breaks: Expression,
    labels: Expression | None = None,
    *,
    right: bool = True,
    include_lowest: bool = False,
    dig_lab: Expression = THREE,
) -> Column:
    numbers = site.numbers(x)
    limits = np.sort(as_numbers(listed(site, breaks), breaks))
    if len(limits) == 1:
        intervals = site.whole(breaks, "the number of intervals in `cut`", 2, MOST_INTERVALS)
        limits = site.learn(lambda: equal_breaks(taught(site.scope, numbers), intervals))
    if not (np.diff(limits) > 0).all():
        raise site.refusal("the breaks of `cut` must all differ, and none may be missing.", at=breaks)
    codes = np.searchsorted(limits, numbers, side="left" if right else "right") - 1
    codes[codes == len(limits) - 1] = -1
    if include_lowest:
        codes[numbers == limits[0 if right else -1]] = 0 if right else len(limits) - 2
    digits = site.whole(dig_lab, "`dig.lab`", 1, 17)
    result = Factor(codes, interval_labels(limits, right, include_lowest, digits))
    if labels == Logical(False):
        site.expect_missing(codes < 0)
        return np.where(codes < 0, np.nan, codes + 1.0)
    return result if labels is None else relabelled(site, result, labels)


FUNCTIONS: dict[str, Callable[..., object]] = {
    "factor": factor,
    "as.factor": as_factor,
    "relevel": relevel,
    ":": combine,
    "as.numeric": as_numeric,
    "cut": cut,
}
