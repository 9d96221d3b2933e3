"""One value for a column, or for each of its groups."""

from collections.abc import Callable
from typing import cast

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.language.factors import with_levels
from glmflow.language.functions.site import Site, as_numbers, out_of_range_flaw, taught
from glmflow.language.outcomes import Evaluated
from glmflow.language.syntax import Expression
from glmflow.language.values import Factor


def standard_deviation(numbers: Array) -> float:
    return float(numbers.std(ddof=1)) if len(numbers) > 1 else np.nan


def mean(numbers: Array) -> float:
    """With a second pass, so that the mean of equal values is that value, and their spread zero."""
    rough = numbers.mean()
    return float(rough + (numbers - rough).mean())


Statistic = Callable[[Array], float]
SUMMARIES: dict[str, Statistic] = {
    "mean": mean,
    "sd": lambda numbers: standard_deviation(numbers - mean(numbers)),
    "median": np.median,
    "min": np.min,
    "max": np.max,
    "sum": np.sum,
}


def summary(statistic: Statistic) -> Callable[..., Evaluated]:
    def run(site: Site, x: Expression, *, by: Expression | None = None, na_rm: bool = True) -> Evaluated:
        def of(numbers: Array) -> float:
            numbers = numbers[~np.isnan(numbers)] if na_rm else numbers
            return statistic(numbers) if len(numbers) else np.nan

        return _summarised(site, x, by, of)

    return run


def count(site: Site, *, by: Expression | None = None) -> Evaluated:
    site.require_whole_table()
    return _summarised(site, None, by, len)


def _summarised(site: Site, x: Expression | None, by: Expression | None, statistic: Statistic) -> Evaluated:
    scope = site.scope
    groups = None
    if by is not None:
        site.require_whole_table()
        groups = site.groups(by)
    if scope.teacher is not None:  # new rows need not hold the column at all
        return _recalled(site, groups, by)
    outcome = Evaluated(np.ones(len(scope.rows))) if x is None else scope.outcome(x)
    numbers = as_numbers(outcome.value, x or site.call)
    flaws = (*outcome.flaws, out_of_range_flaw(scope, x or site.call, np.isinf(numbers)))
    for flaw in flaws:
        flaw = flaw if scope.learnt_from is None else flaw.within(scope.learnt_from)
        if flaw.rows.any():
            return Evaluated(np.full(1, np.nan), (flaw.spread(scope.rows),))
    is_date = outcome.is_date and site.call.function not in ("sd", "sum")
    if groups is None:
        return Evaluated(np.full(1, statistic(taught(scope, numbers)), dtype=float), is_date=is_date)
    numbers = np.broadcast_to(numbers, scope.rows.shape)
    values = _by_group(taught(scope, numbers), taught(scope, groups.codes), statistic)
    scope.lessons[site.call] = {groups.levels[code]: value for code, value in values.items()}
    return _in_rows(site, groups, [values.get(code, np.nan) for code in range(len(groups.levels))], is_date)


def _by_group(numbers: Array, codes: Index, statistic: Statistic) -> dict[int, float]:
    order = np.argsort(codes, kind="stable")
    held, starts = np.unique(codes[order], return_index=True)
    runs = zip(held.tolist(), np.split(numbers[order], starts[1:]), strict=True)
    return {code: float(statistic(run)) for code, run in runs if code >= 0}


def _in_rows(site: Site, groups: Factor, values: list[float], is_date: bool) -> Evaluated:
    numbers = np.array([*values, np.nan])[groups.codes]
    site.expect_missing(np.isnan(numbers))
    return Evaluated(numbers, site.conclude(numbers).flaws, is_date)


def _recalled(site: Site, groups: Factor | None, by: Expression | None) -> Evaluated:
    teacher = site.scope.teacher
    assert teacher is not None
    known = teacher.outcome(site.call)
    if groups is None or by is None or site.call not in teacher.lessons:
        return Evaluated(known.sound(teacher.rows), is_date=known.is_date)
    values = cast(dict[str, float], teacher.lessons[site.call])
    is_new = (with_levels(groups, list(values)).codes < 0) & (groups.codes >= 0)
    site.flag(is_new, by, "which no row of the data has.", "Add the derived column to this file.")
    return _in_rows(site, groups, [values.get(level, np.nan) for level in groups.levels], known.is_date)


FUNCTIONS: dict[str, Callable[..., object]] = {
    **{name: summary(statistic) for name, statistic in SUMMARIES.items()},
    "n": count,
}
