"""A formula's smooths, as columns of the mean."""

from dataclasses import dataclass
from typing import TypeGuard
from weakref import WeakKeyDictionary

import numpy as np

from glmflow.arrays import Array
from glmflow.errors import refusal
from glmflow.language.coding import MAX_COLUMNS
from glmflow.language.deparse import deparse
from glmflow.language.evaluator import Evaluator
from glmflow.language.syntax import Call, Expression
from glmflow.language.values import Factor, Matrix
from glmflow.terms.smooths.calls import SmoothCall, read_call
from glmflow.terms.smooths.curves import Curves, build_curves
from glmflow.terms.smooths.points import distinct_points

COLLINEAR = 1e-10  # of 1 - r^2

# Blocks of one comparison share an evaluator, and so their bases.
_BASES: WeakKeyDictionary[Evaluator, dict[object, tuple[Curves, Array]]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Smooth:
    """`values` is (columns, rows): first `free` that are not penalised, then those with a ridge penalty.

    `level` is the code of its level, where `call.by` is a factor.
    """

    label: str
    values: Array
    free: int
    call: SmoothCall
    curves: Curves
    level: int | None = None

    @property
    def penalties(self) -> list[slice]:
        """For each of its smoothing parameters, the columns under that ridge."""
        return self.call.basis.penalties(self.free, len(self.values))

    def on(self, evaluator: Evaluator) -> Array:
        return self.at(covariates_of(self.call, evaluator)) * multiplier(self.call, self.level, evaluator)

    def at(self, covariates: Array) -> Array:
        """Its columns for (variables, rows), in its own level or where a numeric `by` is 1."""
        return _with_constant(self.curves.at(covariates), self.call, self.level)


def is_smooth(variable: Expression) -> TypeGuard[Call]:
    return isinstance(variable, Call) and variable.function == "s"


def smooth_variables(call: Call) -> list[Expression]:
    """Its covariates, then any `by`. Refuses wrong arguments."""
    read = read_call(call)
    return [*read.covariates, *([] if read.by is None else [read.by])]


def build_smooths(call: Call, evaluator: Evaluator) -> list[Smooth]:
    """One smooth, or one for each level of `by`."""
    read = read_call(call)
    bases = _BASES.setdefault(evaluator, {})
    key = read.covariates, read.basis, read.k
    if key not in bases:
        distinct, position = distinct_points(covariates_of(read, evaluator))
        _check_points(call, read, distinct)
        bases[key] = build_curves(distinct, position, read.basis, read.k)
    curves, shared = bases[key]
    smooths = []
    for label, level in _copies(read, evaluator):
        values = _with_constant(shared, read, level)
        if read.by is not None:
            values = values * multiplier(read, level, evaluator)
        free = len(values) if read.fixed else curves.free + len(values) - len(shared)
        smooths.append(Smooth(label, values, free=free, call=read, curves=curves, level=level))
    return smooths


def covariates_of(call: SmoothCall, evaluator: Evaluator) -> Array:
    """(variables, rows)."""
    return np.array([_numbers(covariate, evaluator) for covariate in call.covariates])


def multiplier(call: SmoothCall, level: int | None, evaluator: Evaluator) -> Array:
    """What `by` multiplies the curve by in each row."""
    if call.by is None:
        return np.ones(len(evaluator.frame))
    by = evaluator.value(call.by)
    if isinstance(by, Factor):
        return np.where(by.codes < 0, np.nan, by.codes == level)
    return _numbers(call.by, evaluator)


def _with_constant(values: Array, call: SmoothCall, level: int | None) -> Array:
    """A curve that multiplies a number is not confounded with the intercept, so it keeps its own mean."""
    if call.by is None or level is not None:
        return values
    return np.vstack([np.ones(values.shape[1]), values])


def _copies(call: SmoothCall, evaluator: Evaluator) -> list[tuple[str, int | None]]:
    if call.by is None:
        return [(call.label, None)]
    by, name = evaluator.value(call.by), deparse(call.by)
    if not isinstance(by, Factor):
        return [(f"{call.label}:{name}", None)]
    if len(by.levels) * (call.k - 1) > MAX_COLUMNS:
        raise refusal(
            f"`{name}` has {len(by.levels):,} levels, and a smooth for each would pass the limit of "
            f"{MAX_COLUMNS:,} columns.",
            f"Use one smooth, and a random effect such as `(1 | {name})`.",
            excerpt=call.by.excerpt,
        )
    return [(f"{call.label}:{name}{level}", code) for code, level in enumerate(by.levels)]


def _numbers(variable: Expression, evaluator: Evaluator) -> Array:
    value, name = evaluator.value(variable), deparse(variable)
    if isinstance(value, Factor):
        raise refusal(
            f"`{name}` is a factor, and a smooth needs numbers.",
            f"Write `{name}` alone, `s(x, by = {name})` for a curve in each level, or `(1 | {name})`.",
            excerpt=variable.excerpt,
        )
    if isinstance(value, Matrix) and len(value.values) > 1:
        cause = f"`{name}` has several columns, and a smooth takes one."
        raise refusal(cause, "Smooth the variable itself.", excerpt=variable.excerpt)
    return value.values[0] if isinstance(value, Matrix) else value


def _check_points(written: Call, call: SmoothCall, distinct: Array) -> None:
    count = call.basis.places(distinct)
    names = [f"`{deparse(covariate)}`" for covariate in call.covariates]
    if count < call.k:
        holds = f"{names[0]} has" if len(names) == 1 else f"{' and '.join(names)} have"
        thing = "value" if len(names) == 1 else "pair"
        things = thing if count == 1 else f"{thing}s"
        mend = f"Write `k = {count}` or less inside `s()`."
        raise refusal(
            f"{holds} only {count} distinct {things} in the rows used, too few for k = {call.k}.",
            mend if count >= call.least_k else "Write it without `s()`.",
            excerpt=written.excerpt,
        )
    if len(distinct) == 2:
        (xx, xy), (_, yy) = np.cov(distinct)
        if not np.ptp(distinct, axis=1).all() or xx * yy - xy**2 <= COLLINEAR * xx * yy:
            cause = f"{' and '.join(names)} lie on one straight line, so they span no surface."
            raise refusal(cause, "Smooth one of them.", excerpt=written.excerpt)
