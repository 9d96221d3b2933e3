"""The columns of a term, coded, ordered and named as by R's `model.matrix` with treatment contrasts."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Protocol

import numpy as np

from glmflow.arrays import Array, Mask
from glmflow.errors import refusal
from glmflow.language.deparse import deparse
from glmflow.language.syntax import Expression
from glmflow.language.terms import Term
from glmflow.language.values import Factor, Matrix, Value

MAX_COLUMNS = 2_000
MAX_CELLS = 500_000_000  # 4 GB


class Evaluates(Protocol):
    def value(self, expression: Expression, /) -> Value: ...

    def coded(self, expression: Expression, /) -> Value: ...


@dataclass(frozen=True, eq=False)
class TermColumns:
    """`values` (columns, rows) may be the evaluator's own, or boolean. `a:b` and `b:a` share their keys."""

    names: list[str]
    values: Array | Mask
    keys: list[Hashable]


def full_codings(
    terms: Sequence[Term], intercept: bool, is_factor: Callable[[Expression], bool], present: Mask
) -> list[Mask]:
    """For each term, a (models, variables) mask of the factors that get a column for every level.

    `present` is (models, terms), and a mask means nothing in a model that lacks its term. A factor
    drops its first level if the rest of its term is empty or lies inside an earlier term; without
    an intercept, the first factor keeps it anyway (Chambers & Hastie 1992, section 2.4.1).
    """
    models = len(present)
    lacks_baseline = np.full(models, not intercept)
    codings = []
    for index, term in enumerate(terms):
        factors = [place for place, variable in enumerate(term.variables) if is_factor(variable)]
        shape = (models, len(term.variables))
        if not factors or (intercept and len(term.variables) == 1):
            codings.append(np.broadcast_to(False, shape))
            continue
        full = np.zeros(shape, dtype=bool, order="F")
        for place in factors:
            if rest := term.key - {term.variables[place]}:
                margins = [earlier for earlier in range(index) if rest <= terms[earlier].key]
                full[:, place] = ~present[:, margins].any(axis=1)
        if not intercept:
            full[:, factors[0]] |= lacks_baseline
            lacks_baseline &= ~present[:, index]
        codings.append(full)
    return codings


def term_columns(term: Term, full: Sequence[bool] | Mask, evaluator: Evaluates) -> TermColumns:
    """The columns of a term, given which of its variables keep every level. A missing value gives NaN."""
    values = [evaluator.coded(variable) for variable in term.variables]
    suffixes = [_suffixes(*coded) for coded in zip(term.variables, values, full, strict=True)]
    _check_width(term, values, math.prod(map(len, suffixes)))
    labels = [deparse(variable) for variable in term.variables]
    # The first variable changes fastest.
    columns = [column[::-1] for column in product(*reversed(suffixes))]
    return TermColumns(
        names=[":".join(map(str.__add__, labels, column)) for column in columns],
        values=_products(values, full),
        keys=[frozenset(zip(term.variables, column, strict=True)) for column in columns],
    )


def check_size(terms: Sequence[Term], codings: Sequence[Mask], evaluator: Evaluates, rows: int) -> None:
    """Refuse a model that is too large before any of its columns is made. A coding is a term's `full`."""
    width = 0
    for term, full in zip(terms, codings, strict=True):
        values = [evaluator.value(variable) for variable in term.variables]
        own = math.prod(len(_suffixes(*coded)) for coded in zip(term.variables, values, full, strict=True))
        _check_width(term, values, own)
        width += own
    check_columns(width, rows)


def check_columns(columns: int, rows: int) -> None:
    if columns > MAX_COLUMNS or columns * rows > MAX_CELLS:
        raise refusal(
            f"the models need {columns:,} or more columns of {rows:,} rows, "
            f"and the limits are {MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells.",
            "Use fewer terms, or a random effect in place of a factor with many levels.",
        )


def _suffixes(variable: Expression, value: Value, full: bool) -> tuple[str, ...]:
    if not isinstance(value, Factor):
        return value.suffixes if isinstance(value, Matrix) and len(value.values) > 1 else ("",)
    if len(value.levels) < 2:
        holds = f'only one level, "{value.levels[0]}",' if value.levels else "no values"
        raise refusal(
            f"{_shown(deparse(variable))} has {holds} in the rows used, so it can have no effect.",
            "Take it out of the formula, or check the filter and the rows dropped for missing values.",
            excerpt=variable.excerpt,
        )
    return value.levels if full else value.levels[1:]


def _check_width(term: Term, values: Sequence[Value], width: int) -> None:
    rows = values[0].values.shape[1] if isinstance(values[0], Matrix) else len(values[0])
    most = min(MAX_COLUMNS, MAX_CELLS // max(1, rows))
    if width <= most:
        return
    cause = f"the term {_shown(term.label)} would have {width:,} columns, and the limit is {most:,}"
    cause += f" for {rows:,} rows" if most < MAX_COLUMNS else ""
    levels = {v: len(x.levels) for v, x in zip(term.variables, values, strict=True) if isinstance(x, Factor)}
    if not levels:
        raise refusal(
            f"{cause}.", "Use fewer variables, or lower degrees.", excerpt=term.variables[0].excerpt
        )
    widest = max(levels, key=levels.__getitem__)
    name = deparse(widest)
    raise refusal(
        f"{cause}: {_shown(name)} has {levels[widest]:,} levels.",
        f"A column that labels rows belongs under `data.id`, and one that groups them in `(1 | {name})`.",
        excerpt=widest.excerpt,
    )


def _shown(label: str) -> str:
    return label if "`" in label else f"`{label}`"


def _products(values: Sequence[Value], full: Sequence[bool] | Mask) -> Array | Mask:
    first, *others = map(_block, values, full)
    result = first
    for block in others:
        result = (block[:, None] * result).reshape(len(block) * len(result), block.shape[1])
    missing = [np.flatnonzero(value.codes < 0) for value in values if isinstance(value, Factor)]
    if result.dtype == bool and not any(map(len, missing)):
        return result  # an eighth of the size
    columns = result.astype(np.float64, order="C", copy=False)
    for rows in missing:
        columns[:, rows] = np.nan
    return columns


def _block(value: Value, full: bool) -> Array | Mask:
    if isinstance(value, Factor):
        return np.equal.outer(np.arange(0 if full else 1, len(value.levels)), value.codes)
    return value.values if isinstance(value, Matrix) else value[None]
