"""The values of expressions on the rows fitted, and on new rows with what was learnt from those."""

from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Mask
from glmflow.errors import Place, refusal, some_names
from glmflow.language.deparse import deparse
from glmflow.language.factors import (
    TRUTH_LEVELS,
    cell_label,
    label_number,
    to_factor,
    with_levels,
    without_unused,
)
from glmflow.language.functions.site import LARGEST_NUMBER, as_numbers, read_levels
from glmflow.language.functions.table import check_functions
from glmflow.language.interpreter import Interpreter
from glmflow.language.outcomes import Evaluated, FlawedFrame
from glmflow.language.syntax import Call, Expression
from glmflow.language.values import Column, Factor, Frame, Matrix, Value
from glmflow.number_text import number_label

__all__ = ["Evaluator", "check_functions"]


class Scaling(NamedTuple):
    """A standardised predictor is (x - centre) / unit."""

    centre: float
    unit: float


class Evaluator:
    """Evaluates expressions on `frame`. Results are cached and shared, so never change one in place.

    With `sds`, a model matrix takes each numeric predictor in units of so many standard deviations.
    """

    def __init__(self, frame: Frame, fitted: "Evaluator | None" = None, sds: int | None = None) -> None:
        self.frame = frame
        self.sds: int | None = fitted.sds if fitted else sds
        self._scalings: dict[Expression, Scaling | None] = fitted._scalings if fitted else {}
        self._fitted = fitted
        teacher = fitted._interpreter if fitted else None
        n_fitted = len(fitted.frame if fitted else frame)
        self._interpreter: Interpreter = Interpreter(self._lookup, frame.rows, frame.file, n_fitted, teacher)
        self._outcomes: dict[Expression, Evaluated] = {}
        self._values: dict[Expression, Value] = {}

    def on(self, frame: Frame) -> "Evaluator":
        """An evaluator for new rows, which keeps the bases, summaries and levels of the rows fitted."""
        return Evaluator(frame, self._fitted or self)

    def value(self, expression: Expression) -> Value:
        """One value for each row. A factor has the levels that occur in the rows fitted."""
        if expression not in self._values:
            value = self._outcome(expression).sound(self.frame.rows)
            fitted = self._fitted.value(expression) if self._fitted else None
            if isinstance(value, Factor) and isinstance(fitted, Factor):
                value = self._as_fitted(expression, value, fitted)
            elif isinstance(value, Factor):
                value = without_unused(value)
            elif not isinstance(value, Matrix) and fitted is None:
                _refuse_vanishing(expression, value)
            self._values[expression] = value
        return self._values[expression]

    def scaling(self, expression: Expression) -> Scaling | None:
        """From the rows fitted. Zeros and ones are only centred; factors, bases and constants have none."""
        if self.sds is not None and expression not in self._scalings:
            value = (self._fitted or self).value(expression)
            numbers = value.values[0] if isinstance(value, Matrix) and len(value.values) == 1 else value
            self._scalings[expression] = None
            if isinstance(numbers, np.ndarray) and np.ptp(numbers) > 0:
                unit = 1.0 if np.isin(numbers, (0, 1)).all() else self.sds * float(numbers.std(ddof=1))
                self._scalings[expression] = Scaling(float(numbers.mean()), unit)
        return self._scalings.get(expression)

    def centre(self, expression: Expression) -> float:
        """The value of a numeric predictor at which its column in a model matrix is zero."""
        scaling = self.scaling(expression)
        return scaling.centre if scaling else 0.0

    def coded(self, expression: Expression) -> Value:
        """Its value as a model matrix takes it."""
        value, scaling = self.value(expression), self.scaling(expression)
        if scaling is None or isinstance(value, Factor):
            return value
        return ((value.values[0] if isinstance(value, Matrix) else value) - scaling.centre) / scaling.unit

    def numbers(self, expression: Expression) -> Array:
        """Numbers, with true and false as 1 and 0."""
        return as_numbers(self._outcome(expression).sound(self.frame.rows), expression)

    def unchecked(self, expression: Expression) -> Value:
        """Its value, blank in the rows that `value` would refuse."""
        return self._outcome(expression).value

    def missing(self, expression: Expression) -> Mask:
        """The rows with no value. One that is not finite is not missing, and `value` refuses it."""
        return self._outcome(expression).missing()

    def zero(self, expression: Expression) -> Mask:
        """The rows where it is zero, in every column if it has several. Refuses no row."""
        value = self._outcome(expression).value
        if isinstance(value, Matrix):
            return np.asarray((value.values == 0).all(axis=0))
        return np.asarray(as_numbers(value, expression) == 0)

    def learnt(self, call: Call) -> object:
        """What a call took from the rows fitted: for `scale`, the centre and the spread."""
        fitted = self._fitted or self
        fitted.value(call)
        return fitted._interpreter.lessons[call]

    def _outcome(self, expression: Expression) -> Evaluated:
        if expression not in self._outcomes:
            check_functions(expression)
            self._outcomes[expression] = self._interpreter.column(expression)
        return self._outcomes[expression]

    def _lookup(self, name: str) -> Evaluated | None:
        if name not in self.frame.columns:
            return None
        column = self.frame.columns[name]
        if self._fitted and name in self._fitted.frame.columns:
            column = conform(column, self._fitted.frame.columns[name], name, self.frame)
        if not isinstance(self.frame, FlawedFrame):
            return Evaluated(column)
        return Evaluated(column, self.frame.flaws.get(name, ()), name in self.frame.dates)

    def _as_fitted(self, expression: Expression, factor: Factor, fitted: Factor) -> Factor:
        codes = with_levels(factor, fitted.levels).codes
        unseen = np.flatnonzero((codes < 0) & (factor.codes >= 0))
        if len(unseen):
            raise refusal(
                f"`{deparse(expression)}` is {cell_label(factor, unseen[0])}, which no row fitted has.",
                f"Use one of {some_names(fitted.levels)}.",
                Place(self.frame.file, row=int(self.frame.rows[unseen[0]])),
                expression.excerpt,
            )
        return Factor(codes, fitted.levels, fitted.logical)


def _refuse_vanishing(expression: Expression, numbers: Array) -> None:
    """Their squares would round to zero, and the column pass for a constant."""
    least = 1 / LARGEST_NUMBER
    if not (np.abs(numbers[:100]) >= least).any() and 0 < np.fmax.reduce(np.abs(numbers), initial=0) < least:
        cause = f"every value of `{deparse(expression)}` is under the limit of {least:g}."
        raise refusal(cause, "Multiply it by a large number under data.derive.", excerpt=expression.excerpt)


def conform(column: Column, fitted: Column, name: str, frame: Frame) -> Column:
    """A column of new rows as the kind that it was in fitting, which a few rows may not show."""
    if isinstance(fitted, Factor):
        if isinstance(column, Factor):
            return column
        spelt = {number_label(n): level for level in fitted.levels if (n := label_number(level)) is not None}
        spelt = {"0": "FALSE", "1": "TRUE"} if fitted.logical else spelt
        factor = to_factor(column)
        levels = tuple(spelt.get(level, level) for level in factor.levels)
        return Factor(factor.codes, levels, fitted.logical and set(levels) <= set(TRUTH_LEVELS))
    if not isinstance(column, Factor):
        return column
    numbers = read_levels(column)
    stray = np.flatnonzero(np.isnan(numbers) & (column.codes >= 0))
    if len(stray):
        cause = f"`{name}` is {cell_label(column, stray[0])}, but it holds numbers in the rows fitted."
        raise refusal(cause, "Write a number.", Place(frame.file, row=int(frame.rows[stray[0]])))
    return numbers
