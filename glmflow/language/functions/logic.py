"""Comparisons, R's three-valued logic, and choices between values."""

import re
from collections.abc import Callable
from datetime import date
from typing import cast

import numpy as np

from glmflow.arrays import Array, Mask
from glmflow.errors import nearest, some_names
from glmflow.language.deparse import deparse
from glmflow.language.factors import factor_from_truth, label_number, to_factor, without_unused
from glmflow.language.functions.lists import LISTS, is_text, listed, restore, unify
from glmflow.language.functions.site import Site, as_numbers, by_level, read_levels
from glmflow.language.syntax import Call, Expression, Logical, Text, names_in, parts_of
from glmflow.language.values import Column, Factor, is_missing

ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
EPOCH = date(1970, 1, 1)
NA = Logical(None)


def require_levels(site: Site, subject: Expression, column: Column, wanted: Column) -> None:
    """Refuse a level that a factor does not have: the comparison would silently hold for no row."""
    if not isinstance(column, Factor) or site.scope.teacher or not names_in(subject):
        return
    if column.logical and not is_text(wanted):
        return
    numeric = not isinstance(wanted, Factor)
    held = {label_number(level) if numeric else level for level in column.levels}
    for label in without_unused(to_factor(wanted)).levels:
        if (label_number(label) if numeric else label) not in held:
            close = nearest(label, column.levels)
            advice = f'Write "{close}". ' if close else ""
            cause = f"`{deparse(subject)}` has no level `{label}`."
            raise site.refusal(cause, f"{advice}Its levels are {some_names(column.levels)}.")


def day_number(label: str) -> float | None:
    """Days since 1970-01-01, which is how a column of dates is held."""
    try:
        return float((date.fromisoformat(label) - EPOCH).days) if ISO_DATE.fullmatch(label) else None
    except ValueError:
        return None


def as_date(site: Site, x: Expression) -> Array:
    column = site.column(x)
    if not isinstance(column, Factor):
        return column
    days = read_levels(column, day_number)
    site.flag(np.isnan(days) & (column.codes >= 0), x, "which is not a date.", "Write it as 2024-05-31.")
    return days


def spelt_numbers(site: Site, column: Column, ordering: bool) -> Array:
    """Text that stands beside numbers, read as numbers or days. A word equals no number."""
    if not isinstance(column, Factor) or column.logical:
        return as_numbers(column, site.call)
    numbers = [day_number(v) if ISO_DATE.fullmatch(v) else label_number(v) for v in column.levels]
    words = tuple(level for level, number in zip(column.levels, numbers, strict=True) if number is None)
    if words and ordering:
        cause = f"`{site.call.function}` compares numbers, or dates written as 2024-05-31, but not text."
        raise site.refusal(cause, f"For levels such as {some_names(words)}, use `==` or `%in% c(...)`.")
    if words and len(words) == len(numbers) and not site.scope.teacher:
        cause = f"`{deparse(site.call)}` compares numbers with text ({some_names(words)})."
        raise site.refusal(cause, "Compare numbers with a number, and find missing values with `is.na`.")
    return by_level(column, [np.inf if number is None else number for number in numbers])


def holds_dates(site: Site, side: Expression, column: Column) -> bool:
    if isinstance(column, Factor):
        return any(map(ISO_DATE.fullmatch, column.levels))
    if isinstance(side, Call) and side.function in LISTS:
        return any(holds_dates(site, part, column) for part in parts_of(side))
    return site.scope.outcome(side).is_date


def refuse_date_beside_number(site: Site, *sides: tuple[Expression, Column]) -> None:
    """`Year > "2020-01-01"` and `Date > 2020` would both compare a year with a count of days."""
    if site.scope.teacher or all(isinstance(column, Factor) for _, column in sides):
        return
    dates = [holds_dates(site, side, column) for side, column in sides]
    (dated, _), (other, column) = sides if dates[0] else sides[::-1]
    if dates[0] != dates[1] and not isinstance(column, Factor) and not np.isnan(column).all():
        raise site.refusal(
            f"`{deparse(dated)}` is a date, but `{deparse(other)}` is a number.",
            'Compare a column of dates with a date such as "2024-05-31", and numbers with a number.',
        )


def comparable(site: Site, left: Column, right: Column, ordering: bool = False) -> list[Array]:
    """Two sides as numbers that compare as they do."""
    if isinstance(left, Factor) and isinstance(right, Factor) and not ordering:
        return [np.where(codes < 0, np.nan, codes) for codes in unify(site, [left, right])[0]]
    return [spelt_numbers(site, left, ordering), spelt_numbers(site, right, ordering)]


def comparison(holds: Callable[[Array, Array], Mask], ordering: bool = True) -> Callable[..., Factor]:
    def run(site: Site, left: Expression, right: Expression) -> Factor:
        first, second = site.column(left), site.column(right)
        if not ordering and not names_in(right):
            require_levels(site, left, first, second)
        if not ordering and not names_in(left):
            require_levels(site, right, second, first)
        refuse_date_beside_number(site, (left, first), (right, second))
        a, b = comparable(site, first, second, ordering)
        return factor_from_truth(holds(a, b), np.isnan(a) | np.isnan(b))

    return run


def among(site: Site, x: Expression, table: Expression) -> Factor:
    column = site.column(x)
    wanted = listed(site, table)
    require_levels(site, x, column, wanted)
    refuse_date_beside_number(site, (x, column), (table, wanted))
    values, members = comparable(site, column, wanted)
    found = np.where(np.isnan(values), np.isnan(members).any(), np.isin(values, members))
    return factor_from_truth(found, np.zeros(1, dtype=bool))


def connective(decisive: bool) -> Callable[..., Factor]:
    """`|`, which one true side decides, or `&`, which one false side does, whatever the other is."""

    def run(site: Site, left: Expression, right: Expression) -> Factor:
        a, b = site.truth(left), site.truth(right)
        decided = (a == decisive) | (b == decisive)
        site.excuse(decided)
        return factor_from_truth(decided == decisive, ~decided & np.isnan(a + b))

    return run


def negate(site: Site, x: Expression) -> Factor:
    truth = site.truth(x)
    return factor_from_truth(truth == 0, np.isnan(truth))


def is_na(site: Site, x: Expression) -> Factor:
    return factor_from_truth(is_missing(site.column(x)), np.zeros(1, dtype=bool))


def choose(site: Site, branches: list[tuple[Mask, Expression]]) -> Column:
    """Each row's value from the one branch that it takes."""
    columns = [site.column(value, where=taken) for taken, value in branches]
    if not all(isinstance(column, Factor) for column in columns):
        for _, value in branches:
            if value in (Text("NA"), Text("")):
                cause = f"{deparse(value)} is text, and would turn the numbers beside it into a factor."
                raise site.refusal(cause, "For a missing value, write NA without quotes.", value)
    parts, kind = unify(site, columns)
    chosen = np.full(1, np.nan)
    for (taken, _), part in zip(branches, parts, strict=True):
        chosen = np.where(taken, part, chosen)
    return restore(chosen, kind)


def ifelse(site: Site, test: Expression, yes: Expression, no: Expression) -> Column:
    truth = site.truth(test)
    return choose(site, [(truth == 1, yes), (truth == 0, no)])


def case_when(site: Site, *cases: Expression, _default: Expression = NA) -> Column:
    """The value of the first case that is true; a missing condition counts as false."""
    undecided = np.ones(1, dtype=bool)
    branches = []
    for case in cases:
        condition, value = cast(Call, case).arguments
        taken = undecided & (site.truth(condition, where=undecided) == 1)
        branches.append((taken, value))
        undecided = undecided & ~taken
    return choose(site, [*branches, (undecided, _default)])


FUNCTIONS: dict[str, Callable[..., object]] = {
    "==": comparison(np.equal, ordering=False),
    "!=": comparison(np.not_equal, ordering=False),
    "<": comparison(np.less),
    "<=": comparison(np.less_equal),
    ">": comparison(np.greater),
    ">=": comparison(np.greater_equal),
    "%in%": among,
    "&": connective(decisive=False),
    "&&": connective(decisive=False),
    "|": connective(decisive=True),
    "||": connective(decisive=True),
    "!": negate,
    "is.na": is_na,
    "as.Date": as_date,
    "ifelse": ifelse,
    "case_when": case_when,
}
