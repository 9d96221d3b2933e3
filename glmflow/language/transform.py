"""What a formula's left side does to its column, so that `log(y)` can rank fairly beside `y`."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from glmflow.arrays import Array
from glmflow.language.curves import Branch, NotSmoothError, curve_of, monotone_branch
from glmflow.language.deparse import deparse
from glmflow.language.evaluator import Evaluator
from glmflow.language.factors import number_label
from glmflow.language.functions.table import match_arguments
from glmflow.language.interpreter import row_names
from glmflow.language.syntax import Call, Expression, Name, parts_of

LOGARITHMS = ("log", "log2", "log10", "log1p")


@dataclass(frozen=True, eq=False)
class Transform:
    """A left side as a monotone function of `column`, if it is one.

    `log_jacobian` is log |d left / d column| in each row. It is None where the left side is a response
    of its own, and `note` says why. `is_log` marks the logarithm, to any base, of the column itself.
    """

    column: str | None
    log_jacobian: Array | None
    note: str = ""
    is_log: bool = False
    branch: Branch | None = None

    def inverse(self, values: Array) -> Array:
        """Back to the column's units, stopping at the end of its range. With no `column`, unchanged."""
        values = np.asarray(values, dtype=float)
        if self.branch is None:
            return values
        if self.is_log:
            with np.errstate(over="ignore"):
                return np.exp(values / float(self.branch.curve(np.ones(1))[1][0]))
        return self.branch.solve(values)

    def inverse_slope(self, values: Array) -> Array:
        """The derivative of `inverse`, which is zero where that has stopped."""
        values = np.asarray(values, dtype=float)
        if self.branch is None:
            return np.ones_like(values)
        height, slope = self.branch.at(self.inverse(values))
        direction = self.branch.direction
        reached = np.isclose(height * direction, values, rtol=1e-6, atol=1e-9) | np.isnan(values)
        with np.errstate(divide="ignore"):
            return np.where(reached, direction / slope, 0.0)


def transform_of(left: Expression, evaluator: Evaluator) -> Transform:
    evaluator.value(left)  # refuses what is not finite
    bare = unwrapped(left)
    columns = [name for name in row_names(left) if name.name in evaluator.frame.columns]
    if isinstance(bare, Name) and columns:
        return Transform(bare.name, np.zeros(len(evaluator.frame)))

    def own(reason: str) -> str:
        return f"{deparse(left)} is a response of its own: {reason}."

    if len(columns) != 1:
        return Transform(None, None, own("it uses several columns" if columns else "it uses no column"))
    column = columns[0]
    y = evaluator.value(column)
    if not isinstance(y, np.ndarray):
        return Transform(None, None, own(f"{column.name} is a factor"))
    try:
        curve = curve_of(left, column, evaluator)
    except NotSmoothError as error:
        return Transform(None, None, own(f"`{error}` is not a smooth, monotone function of {column.name}"))
    branch = monotone_branch(curve, y)
    if branch is None:
        return Transform(None, None, own(f"it is not monotone over the range of {column.name}"))

    with np.errstate(all="ignore"):
        log_jacobian = np.log(branch.at(y)[1])
    if not (finite := np.isfinite(log_jacobian)).all():
        reason = f"its Jacobian is not finite where {column.name} is {number_label(y[~finite][0])}"
        return Transform(column.name, None, own(reason), branch=branch)
    if set_by_constant(left, column, y, evaluator):
        reason = (
            f"{column.name} has zeros, and the constant added is under half its least positive value "
            f"({number_label(y[y > 0].min())}), so that the constant sets the Jacobian"
        )
        return Transform(column.name, None, own(reason), branch=branch)
    return Transform(column.name, log_jacobian, is_log=is_log_of(bare, column), branch=branch)


def unwrapped(expression: Expression) -> Expression:
    while isinstance(expression, Call) and expression.function in ("(", "I"):
        (expression,) = parts_of(expression)
    return expression


def is_log_of(expression: Expression, column: Name) -> bool:
    if not isinstance(expression, Call) or expression.function not in ("log", "log2", "log10"):
        return False
    named = match_arguments(expression).named
    return unwrapped(named["x"]) == column and not ("base" in named and column in row_names(named["base"]))


def logarithms_of(expression: Expression, column: Name) -> Iterator[Call]:
    if isinstance(expression, Call) and column in row_names(expression):
        if expression.function in LOGARITHMS:
            yield expression
        for part in parts_of(expression):
            yield from logarithms_of(part, column)


def set_by_constant(left: Expression, column: Name, y: Array, evaluator: Evaluator) -> bool:
    """Whether it holds log(y + c), however spelt, with zeros in y and c under half its least positive value.

    The Jacobian of each zero is 1 / c, so a small enough c would win any ranking.
    """
    if not ((y == 0).any() and (y > 0).any()):
        return False
    ends = np.array([0.0, y[y > 0].min()])
    for call in logarithms_of(left, column):
        with np.errstate(all="ignore"):
            logged = curve_of(match_arguments(call).named["x"], column, evaluator)(ends)[0]
        constant, least = np.broadcast_to(logged + (call.function == "log1p"), 2)
        if constant < (least - constant) / 2 * (1 - 1e-9):
            return True
    return False
