"""Functions that reach across a row's columns, or to other rows."""

from collections.abc import Callable
from typing import NamedTuple, cast

import numpy as np
import pandas as pd

from glmflow.arrays import Array, Index, Mask
from glmflow.language.factors import with_levels
from glmflow.language.functions.arithmetic import ONE
from glmflow.language.functions.lists import restore, unify
from glmflow.language.functions.site import Site
from glmflow.language.syntax import Expression, names_in
from glmflow.language.values import Column, Factor, is_missing

TIME_DECIMALS = 6  # so that a day's fractions, which floats do not hold exactly, still meet
LONGEST_LAG = 1_000_000


def _totals(site: Site, values: tuple[Expression, ...], na_rm: bool) -> tuple[Array, Array]:
    """Each row's sum, and the number of cells in it."""
    total = np.zeros(1)
    cells = np.zeros(1)
    for value in values:
        numbers = site.numbers(value)
        counted = ~np.isnan(numbers) if na_rm else np.True_
        total = total + np.where(counted, numbers, 0)
        cells = cells + counted
    return total, cells


def row_sums(site: Site, *values: Expression, na_rm: bool = False) -> Array:
    return _totals(site, values, na_rm)[0]


def row_means(site: Site, *values: Expression, na_rm: bool = False) -> Array:
    total, cells = _totals(site, values, na_rm)
    return total / cells


def row_number(site: Site) -> Array:
    site.require_whole_table()
    return site.scope.rows.astype(float)


class RowTimes(NamedTuple):
    """Each row's time and group."""

    times: Array
    groups: Factor


def lag(
    site: Site, x: Expression, n: Expression = ONE, *, order: Expression, by: Expression | None = None
) -> Column:
    """The value `n` units of `order` earlier. New rows look among the data's rows, and then their own."""
    site.require_whole_table()
    scope = site.scope
    steps = site.whole(n, "`n` of `lag`", 1, LONGEST_LAG)
    times = np.broadcast_to(site.numbers(order), scope.rows.shape)
    one_group = Factor(np.zeros(len(times), dtype=np.intp), ("",))
    own = RowTimes(times, one_group if by is None else site.groups(by))
    scope.lessons[site.call] = own
    sources = [(scope, own)]
    if teacher := scope.teacher:
        teacher.outcome(site.call)
        holds_x = all(scope.lookup(name.name) is not None for name in names_in(x))
        sources = [(teacher, cast(RowTimes, teacher.lessons[site.call])), *(sources if holds_x else [])]

    wanted = RowTimes(times - steps, own.groups)
    found: list[Column] = []
    for source, series in sources:
        positions, is_repeated = _positions(wanted, series)
        mend = "Add what tells them apart to `by`, as in `by = site:visit`."
        site.flag(is_repeated, order, "and several rows of its group hold the value before it.", mend)
        found.append(site.column_at(x, source, positions))
        wanted = RowTimes(np.where(positions < 0, wanted.times, np.nan), own.groups)
    value = found[0]
    if len(found) > 1:
        (first, second), kind = unify(site, found)
        value = restore(np.where(is_missing(value), second, first), kind)
    site.expect_missing(is_missing(value))
    return value


def _positions(wanted: RowTimes, among: RowTimes) -> tuple[Index, Mask]:
    """The position of each wanted time and group, or -1, and whether several rows have it."""
    groups = np.concatenate([with_levels(wanted.groups, among.groups.levels).codes, among.groups.codes])
    times, distinct = pd.factorize(np.round(np.concatenate([wanted.times, among.times]), TIME_DECIMALS) + 0.0)
    is_known = (groups >= 0) & (times >= 0)
    keys = np.where(is_known, pd.factorize(groups * len(distinct) + times)[0], -1)
    sought, held = np.split(keys, [len(wanted.times)])
    rows = np.flatnonzero(held >= 0)
    positions = np.full(len(keys) + 1, -1)  # the last stays -1, for unknown keys
    positions[held[rows]] = rows
    return positions[sought], np.bincount(held[rows], minlength=len(positions))[sought] > 1


FUNCTIONS: dict[str, Callable[..., object]] = {
    "rowSums": row_sums,
    "rowMeans": row_means,
    "row_number": row_number,
    "lag": lag,
}
