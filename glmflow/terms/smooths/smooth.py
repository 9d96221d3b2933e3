"""A formula's smooths, as columns of the mean."""

from dataclasses import dataclass
from typing import TypeGuard
from weakref import WeakKeyDictionary

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.engine.penalties import Penalty
from glmflow.errors import refusal
from glmflow.language.coding import MAX_COLUMNS
from glmflow.language.deparse import deparse
from glmflow.language.evaluator import Evaluator
from glmflow.language.syntax import Call, Expression
from glmflow.language.terms import SMOOTH_FUNCTIONS
from glmflow.language.values import Factor, Matrix
from glmflow.terms.smooths import shapes
from glmflow.terms.smooths.basis import SmoothBasis
from glmflow.terms.smooths.calls import MarginCall, SmoothCall, read_call
from glmflow.terms.smooths.curves import Curves, build_curves
from glmflow.terms.smooths.points import distinct_points

COLLINEAR = 1e-10  # of 1 - r^2

# Blocks of one comparison share an evaluator, and so their splines.
_CURVES: WeakKeyDictionary[Evaluator, dict[MarginCall, Curves]] = WeakKeyDictionary()
_POINTS: WeakKeyDictionary[Evaluator, dict[tuple[Expression, ...], tuple[Array, Index]]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Smooth:
    """`call` is what `written` was read as. `level` is the code of its level, where `call.by` is a factor."""

    label: str
    written: Call
    call: SmoothCall
    basis: SmoothBasis
    level: int | None = None

    def penalties(self, columns: Index) -> list[Penalty]:
        """One for each smoothing parameter, where its own are these `columns` of the mean."""
        diagonals = {} if self.call.fixed else self.basis.penalties
        return [
            Penalty(columns[own > 0], own[own > 0], self.label + (f"[{name}]" if len(diagonals) > 1 else ""))
            for name, own in diagonals.items()
        ]

    def on(self, evaluator: Evaluator) -> Array:
        """(columns, rows), on any rows."""
        by = multiplier(self.call, self.level, evaluator)
        own = np.flatnonzero(by)
        values = np.zeros((len(self.basis), len(by)))
        values[:, own] = self.basis.at(arguments_of(self.call, evaluator)[:, own]) * by[own]
        return values


def is_smooth(variable: Expression) -> TypeGuard[Call]:
    return isinstance(variable, Call) and variable.function in SMOOTH_FUNCTIONS


def smooth_variables(call: Call) -> list[Expression]:
    """Its covariates, then any group or `by`. Refuses wrong arguments."""
    read = read_call(call)
    return [*read.arguments, *([] if read.by is None else [read.by])]


def build_smooths(written: Call, evaluator: Evaluator) -> list[Smooth]:
    """One smooth, or one for each level of `by`."""
    call = read_call(written)
    # A curve that multiplies a number is not confounded with the intercept, so it keeps its own mean.
    centred = call.by is None or isinstance(evaluator.value(call.by), Factor)
    basis = _basis(written, call, evaluator, centred)
    copies = _copies(call, evaluator, len(basis))
    return [Smooth(label, written, call, basis, level) for label, level in copies]


def _basis(written: Call, call: SmoothCall, evaluator: Evaluator, centred: bool) -> SmoothBasis:
    if call.group is not None:
        group = _group(call, call.group, evaluator)
        return shapes.group_basis(
            _curves(written, call.margins[0], evaluator), group.codes, len(group.levels)
        )
    splines = [_curves(written, margin, evaluator) for margin in call.margins]
    if not call.is_tensor:
        return shapes.single_basis(splines[0], call.margins[0].basis, centred=centred)
    covariates = covariates_of(call, evaluator)
    _check_spread(written, call.covariates, covariates)
    whole = call.function == "te"
    margins = [
        shapes.tensor_margin(curves, margin.basis, np.array([x.min(), x.max()]), with_constant=whole)
        for curves, margin, x in zip(splines, call.margins, covariates, strict=True)
    ]
    return shapes.tensor_basis(margins, list(map(deparse, call.covariates)), drops_constant=whole and centred)


def _curves(written: Call, margin: MarginCall, evaluator: Evaluator) -> Curves:
    known = _CURVES.setdefault(evaluator, {})
    if margin not in known:
        points = _POINTS.setdefault(evaluator, {})
        if margin.covariates not in points:
            points[margin.covariates] = distinct_points(covariates_of(margin, evaluator))
        distinct, position = points[margin.covariates]
        _check_count(written, margin, distinct)
        _check_spread(written, margin.covariates, distinct)
        known[margin] = build_curves(distinct, position, margin.basis, margin.k)
    return known[margin]


def covariates_of(call: SmoothCall | MarginCall, evaluator: Evaluator) -> Array:
    """(variables, rows)."""
    return np.array([_numbers(covariate, evaluator) for covariate in call.covariates])


def arguments_of(call: SmoothCall, evaluator: Evaluator) -> Array:
    """(variables, rows): what its basis takes, which is the covariates and then the codes of any group."""
    covariates = covariates_of(call, evaluator)
    if call.group is None:
        return covariates
    return np.vstack([covariates, _group(call, call.group, evaluator).codes])


def multiplier(call: SmoothCall, level: int | None, evaluator: Evaluator) -> Array:
    """What `by` multiplies the curve by in each row."""
    if call.by is None:
        return np.ones(len(evaluator.frame))
    by = evaluator.value(call.by)
    if isinstance(by, Factor):
        return np.where(by.codes < 0, np.nan, by.codes == level)
    return _numbers(call.by, evaluator)


def _copies(call: SmoothCall, evaluator: Evaluator, columns: int) -> list[tuple[str, int | None]]:
    if call.by is None:
        return [(call.label, None)]
    by, name = evaluator.value(call.by), deparse(call.by)
    if not isinstance(by, Factor):
        return [(f"{call.label}:{name}", None)]
    _check_levels(call.by, by, columns)
    return [(f"{call.label}:{name}{level}", code) for code, level in enumerate(by.levels)]


def _group(call: SmoothCall, variable: Expression, evaluator: Evaluator) -> Factor:
    group, name = evaluator.value(variable), deparse(variable)
    if not isinstance(group, Factor):
        cause = f'`bs = "fs"` takes its groups last, from a factor, but `{name}` holds numbers.'
        is_swapped = isinstance(evaluator.value(call.covariates[0]), Factor)
        mend = "Swap the two variables." if is_swapped else f"Write `factor({name})`."
        raise refusal(cause, mend, excerpt=variable.excerpt)
    _check_levels(variable, group, call.k)
    if len(group.levels) < 2:
        cause = f"`{name}` has one level in the rows used, so there are no groups to give a curve each."
        raise refusal(cause, f"Write `s({deparse(call.covariates[0])})`.", excerpt=variable.excerpt)
    return group


def _check_levels(variable: Expression, factor: Factor, columns: int) -> None:
    if len(factor.levels) * columns > MAX_COLUMNS:
        name = deparse(variable)
        raise refusal(
            f"`{name}` has {len(factor.levels):,} levels, and a smooth for each would pass the limit of "
            f"{MAX_COLUMNS:,} columns.",
            f"Lower `k`, or use one smooth and a random effect such as `(1 | {name})`.",
            excerpt=variable.excerpt,
        )


def _numbers(variable: Expression, evaluator: Evaluator) -> Array:
    value, name = evaluator.value(variable), deparse(variable)
    if isinstance(value, Factor):
        raise refusal(
            f"`{name}` is a factor, and a smooth needs numbers.",
            f"Write `{name}` alone, or `(1 | {name})`. For a curve in each level, write `s(x, by = {name})`, "
            f'or `s(x, {name}, bs = "fs")` if the levels are many.',
            excerpt=variable.excerpt,
        )
    if isinstance(value, Matrix) and len(value.values) > 1:
        cause = f"`{name}` has several columns, and a smooth takes one."
        raise refusal(cause, "Smooth the variable itself.", excerpt=variable.excerpt)
    return value.values[0] if isinstance(value, Matrix) else value


def _check_count(written: Call, margin: MarginCall, distinct: Array) -> None:
    count = margin.basis.places(distinct)
    if count >= margin.k:
        return
    names = [f"`{deparse(covariate)}`" for covariate in margin.covariates]
    holds = f"{names[0]} has" if len(names) == 1 else f"{' and '.join(names)} have"
    thing = "value" if len(names) == 1 else "pair"
    things = thing if count == 1 else f"{thing}s"
    mend = f"Write `k = {count}` or less inside `{written.function}()`."
    raise refusal(
        f"{holds} only {count} distinct {things} in the rows used, too few for k = {margin.k}.",
        mend if count >= margin.least_k else f"Write it without `{written.function}()`.",
        excerpt=written.excerpt,
    )


def _check_spread(written: Call, covariates: tuple[Expression, ...], points: Array) -> None:
    if len(points) == 1:
        return
    if not np.ptp(points, axis=1).all() or np.linalg.det(np.corrcoef(points)) <= COLLINEAR:
        names = " and ".join(f"`{deparse(covariate)}`" for covariate in covariates)
        if len(points) == 2:
            cause, mend = f"{names} lie on one straight line, so they span no surface.", "Smooth one of them."
        else:
            cause, mend = f"one of {names} follows from the others.", "Leave it out."
        raise refusal(cause, mend, excerpt=written.excerpt)
