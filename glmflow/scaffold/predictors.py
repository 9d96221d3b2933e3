"""Which columns of a table can stand in a first draft as predictors, and why the others cannot."""

import re
from dataclasses import dataclass

import numpy as np

from glmflow.arrays import Array, Mask
from glmflow.data.table import Table
from glmflow.errors import GlmflowError
from glmflow.language.values import Column, Factor, is_missing

MOST_PREDICTORS = 8
MOST_LEVELS = 12
ROWS_PER_COEFFICIENT = 5
LEAST_SHARE_KEPT = 0.8  # of the rows with a response: every candidate loses the rows that any one lacks
ID_NAME = re.compile(r"(^|[\W_])(id|Id|ID)$|[a-z](Id|ID)$|^(id|Id|ID)[\W_]")


@dataclass(frozen=True)
class Predictors:
    chosen: list[str]
    left_out: dict[str, str]  # the reason, by column


def choose_predictors(table: Table, response: str) -> Predictors:
    """Take columns from left to right, while the rows can bear them."""
    y = table.column(response)
    answered = rows = ~is_missing(y)
    chosen: dict[str, Column] = {}
    left_out: dict[str, str] = {}
    for name in dict.fromkeys(table.names):
        if name == response or not name:
            continue
        try:
            column = table.column(name)
        except GlmflowError as error:
            left_out[name] = error.faults[0].cause.removesuffix(".")
            continue
        kept = rows & ~is_missing(column)
        if kept.sum() < LEAST_SHARE_KEPT * answered.sum():
            left_out[name] = "too many of its values are missing"
        elif reason := _flaw(name, column[kept], y[kept]) or _excess([*chosen.values(), column], y, kept):
            left_out[name] = reason
        else:
            chosen[name], rows = column, kept
    return Predictors(list(chosen), left_out)


def distinct(column: Column) -> int:
    return len(np.unique(_numbers(column)))


def _flaw(name: str, column: Column, y: Column) -> str | None:
    values = distinct(column)
    if values < 2:
        return "it has only one value"
    if ID_NAME.search(name) or (values == len(column) and _labels_rows(column)):
        return "it looks like an identifier"
    if isinstance(column, Factor) and values > MOST_LEVELS:
        return f"it has {values:,} levels"
    if not np.isfinite(_numbers(column)).all():
        return "it has infinite values"
    if np.array_equal(_numbers(column), _numbers(y)):
        return "it repeats the response"
    return None


def _labels_rows(column: Column) -> bool:
    """Whether values that are all different are names or serial numbers. Years are serial, but start high."""
    return isinstance(column, Factor) or bool(
        column.min() in (0, 1) and np.all(np.diff(np.sort(column)) == 1)
    )


def _excess(columns: list[Column], y: Column, rows: Mask) -> str | None:
    if len(columns) > MOST_PREDICTORS:
        return f"a draft takes only the first {MOST_PREDICTORS} predictors"
    if any(distinct(column[rows]) < 2 for column in (y, *columns)):
        return "another column has only one value in the rows where this one is known"
    slopes = sum(distinct(column[rows]) - 1 if isinstance(column, Factor) else 1 for column in columns)
    if slopes > max(1, rows.sum() // ROWS_PER_COEFFICIENT):
        return "there are too few rows for it"
    return None


def _numbers(column: Column) -> Array:
    return column.codes.astype(float) if isinstance(column, Factor) else column
