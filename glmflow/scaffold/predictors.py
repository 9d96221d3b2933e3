"""Which columns of a table can stand in a first draft as predictors, and why the others cannot."""

from dataclasses import dataclass

import numpy as np

from glmflow.arrays import Array, Mask
from glmflow.data.table import Table
from glmflow.engine.model_matrix import ModelMatrix
from glmflow.errors import GlmflowError
from glmflow.language.deparse import quote_name
from glmflow.language.factors import to_factor
from glmflow.language.values import Column, Factor, is_missing
from glmflow.scaffold.identifiers import is_identifier, names_groups, numbers_groups

MOST_PREDICTORS = 8
MOST_LEVELS = 12
LEAST_GROUPS = 5
MOST_GROUPINGS = 2
MOST_SHARE_DISTINCT = 0.75  # an identifier that repeats less says little of its groups
ROWS_PER_COEFFICIENT = 5
LEAST_SHARE_KEPT = 0.8  # of the rows with a response: every candidate loses the rows that any one lacks


@dataclass(frozen=True)
class Predictors:
    chosen: list[str]
    together: list[str]  # those of them that one model can tell apart
    levels: dict[str, tuple[str, ...]]  # of the chosen whose numbers stand for groups
    left_out: dict[str, str]  # the reason, by column
    groups: list[str]  # identifiers that repeat, and so get random effects


def choose_predictors(table: Table, response: str) -> Predictors:
    """Take columns from left to right, while the rows can bear them."""
    y = table.column(response)
    answered = rows = ~is_missing(y)
    chosen: dict[str, Column] = {}
    numbered: dict[str, Factor] = {}
    left_out: dict[str, str] = {}
    groups: dict[str, Factor] = {}
    for name in dict.fromkeys(table.names):
        if name == response or not name:
            continue
        try:
            column = table.column(name)
        except GlmflowError as error:
            left_out[name] = error.faults[0].cause.removesuffix(".")
            continue
        if numbers_groups(name, column):
            column = numbered[name] = to_factor(column)
        kept = rows & ~is_missing(column)
        if kept.sum() < LEAST_SHARE_KEPT * answered.sum():
            left_out[name] = "too many of its values are missing"
        elif _is_repeated_identifier(name, column, kept) and _is_new_grouping(column, groups, kept):
            groups[name] = to_factor(column)
            rows = kept
        elif reason := _flaw(name, column, y, kept) or _excess([*chosen.values(), column], y, kept):
            left_out[name] = reason
        else:
            chosen[name] = column
            rows = kept
    levels = {name: factor.levels for name, factor in numbered.items() if name in chosen}
    together = _unaliased({name: column[rows] for name, column in chosen.items()})
    return Predictors(list(chosen), together, levels, left_out, list(groups))


def distinct(column: Column) -> int:
    return len(np.unique(_numbers(column)))


def _is_repeated_identifier(name: str, column: Column, rows: Mask) -> bool:
    """Groups by name, such as sites, are a fixed factor while they are few."""
    values = distinct(column[rows])
    is_label = is_identifier(name, column) or (names_groups(name) and values > MOST_LEVELS)
    is_whole = isinstance(column, Factor) or np.array_equal(column[rows], np.round(column[rows]))
    return is_label and is_whole and LEAST_GROUPS <= values <= MOST_SHARE_DISTINCT * rows.sum()


def _is_new_grouping(column: Column, groups: dict[str, Factor], rows: Mask) -> bool:
    """A ring number and a name that label the same birds need one random effect."""
    own = _numbers(column[rows])
    joint = (np.unique(np.c_[own, other.codes[rows]], axis=0) for other in groups.values())
    return len(groups) < MOST_GROUPINGS and all(
        len(pairs) > min(distinct(pairs[:, 0]), distinct(pairs[:, 1])) for pairs in joint
    )


def _flaw(name: str, whole: Column, response: Column, rows: Mask) -> str | None:
    column = whole[rows]
    y = response[rows]
    values = distinct(column)
    if values < 2:
        return "it has only one value"
    if not np.isfinite(_numbers(column)).all():
        return "it has infinite values"
    grouping = f"; to group rows by it, add + (1 | {quote_name(name)})" if 2 * values <= len(column) else ""
    if is_identifier(name, whole):
        return f"it looks like an identifier{grouping}"
    if isinstance(column, Factor) and values > MOST_LEVELS:
        return f"it has {values:,} levels{grouping}"
    if np.array_equal(_numbers(column), _numbers(y)):
        return "it repeats the response"
    return None


def _excess(columns: list[Column], y: Column, rows: Mask) -> str | None:
    if len(columns) > MOST_PREDICTORS:
        return f"a draft takes only the first {MOST_PREDICTORS} predictors"
    if any(distinct(column[rows]) < 2 for column in (y, *columns)):
        return "another column has only one value in the rows where this one is known"
    slopes = sum(_slopes(column[rows]) for column in columns)
    if slopes > max(1, rows.sum() // ROWS_PER_COEFFICIENT):
        return "there are too few rows for it"
    return None


def _unaliased(columns: dict[str, Column]) -> list[str]:
    """The simpler get in first, so that a region is kept rather than the sites within it."""
    kept: dict[str, Array] = {}
    for name in sorted(columns, key=lambda name: _slopes(columns[name])):
        own = _design(columns[name])
        matrix = ModelMatrix(np.vstack([np.ones(own.shape[-1]), *kept.values(), own]))
        if matrix.full_rank:
            kept[name] = own
    return [name for name in columns if name in kept]


def _design(column: Column) -> Array:
    """A row for each slope."""
    if isinstance(column, Factor):
        return np.asarray(np.unique(column.codes)[1:, None] == column.codes)
    return np.atleast_2d(column / np.abs(column).max())  # whose square cannot overflow


def _slopes(column: Column) -> int:
    return distinct(column) - 1 if isinstance(column, Factor) else 1


def _numbers(column: Column) -> Array:
    return column.codes.astype(float) if isinstance(column, Factor) else column
