"""What a formula's left side does to its column, so that `log(y)` can rank fairly beside `y`."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from glmflow.arrays import Array
from glmflow.language.curves import Branch, NotSmoothError, curve_of, monotone_branch
from glmflow.language.deparse import deparse
from glmflow.language.evaluator import Evaluator
from glmflow.language.functions.arithmetic import ONE
from glmflow.language.functions.table import match_arguments
from glmflow.language.interpreter import row_names
from glmflow.language.syntax import Call, Expression, Name, parts_of
from glmflow.number_text import number_label

PLAIN_LOGARITHMS = ("log", "log2", "log10")
LOGARITHMS = (*PLAIN_LOGARITHMS, "log1p")
STEEPEST = 3  # the ratio of the Jacobians of log(y + c) at 0 and at 2c
FELT = 1.05  # a lesser ratio leaves the transform all but straight between the end and the next value
ENDS = {0.0: "zeros", 1.0: "ones", 100.0: "values of 100"}


@dataclass(frozen=True, eq=False)
class Transform:
    """A left side as a monotone function of `column`, if it is one.

    `log_jacobian` is log |d left / d column| in each row. It is None where the left side is a response
    of its own, and `note` says why. `is_log` marks the logarithm, to any base, of the column itself.
    `is_shifted` marks a left side such as log(y + 1), where only a constant keeps some rows from a pole.
    """

    column: str | None
    log_jacobian: Array | None
    note: str = ""
    is_log: bool = False
    branch: Branch | None = None
    is_shifted: bool = False

    def inverse(self, values: Array) -> Array:
        """Back to the column's units, stopping at the end of its range. With no `column`, unchanged."""
        values = np.asarray(values, dtype=float)
        if self.branch is None:
            return values
        if self.is_log:
            with np.errstate(over="ignore"):
                return np.exp(values / float(self.branch.curve(np.ones(1))[1][0]))
        return self.branch.solve(values)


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
    if (ends := set_by_constant(left, column, y, evaluator)) is not None:
        reason = (
            f"{column.name} has {ENDS[ends[0]]}, and the constant added is small beside the step to its next "
            f"value ({number_label(ends[1])}), so that the constant sets the Jacobian"
        )
        return Transform(column.name, None, own(reason), branch=branch)
    is_shifted = set_by_constant(left, column, y, evaluator, steepest=FELT) is not None
    return Transform(
        column.name, log_jacobian, is_log=is_log_of(bare, column), branch=branch, is_shifted=is_shifted
    )


def unwrapped(expression: Expression) -> Expression:
    while isinstance(expression, Call) and expression.function in ("(", "I"):
        (expression,) = parts_of(expression)
    return expression


def is_log_of(expression: Expression, column: Name) -> bool:
    if not isinstance(expression, Call) or expression.function not in PLAIN_LOGARITHMS:
        return False
    named = match_arguments(expression).named
    return unwrapped(named["x"]) == column and not ("base" in named and column in row_names(named["base"]))


def poles_of(
    expression: Expression, column: Name, evaluator: Evaluator
) -> Iterator[tuple[Expression, float]]:
    """The parts near whose zero the slope runs to infinity, each with the power at which it does, up to 1."""
    if not isinstance(expression, Call) or column not in row_names(expression):
        return
    x = match_arguments(expression).named.get("x", ONE)
    match expression.function, expression.arguments:
        case "log" | "log2" | "log10", _:
            yield x, 1
        case "log1p", _:
            yield Call("+", (ONE, x)), 1
        case "qlogis" | "logit", _:
            yield from ((x, 1), (Call("-", (ONE, x)), 1))
        case "sqrt", _:
            yield x, 0.5
        case "asin" | "acos", _:
            yield Call("-", (ONE, x)), 0.5
        case "/", (_, divisor):
            yield divisor, 1
        case "^", (base, exponent) if column not in row_names(exponent):
            yield base, float(np.clip(1 - evaluator.numbers(exponent)[0], 0, 1))
    for part in parts_of(expression):
        yield from poles_of(part, column, evaluator)


def set_by_constant(
    left: Expression, column: Name, y: Array, evaluator: Evaluator, steepest: float = STEEPEST
) -> Array | None:
    """An end of y's range and its next value, if only a small constant keeps that end from a pole.

    In log(y + c) the Jacobian of each zero is 1 / c, so a small enough c would win any ranking. That
    counts from c under half the least positive value, and other poles from the same steepness.
    """
    top = y.max()
    for end, inside in ((0.0, y > 0), (top, y < top)):
        if end not in ENDS or not (y == end).any() or not inside.any():
            continue
        ends = np.array([end, y[inside][np.abs(y[inside] - end).argmin()]])
        for part, power in poles_of(left, column, evaluator):
            with np.errstate(all="ignore"):
                near, far = np.abs(np.broadcast_to(curve_of(part, column, evaluator)(ends)[0], 2))
                if near and (far / near) ** power > steepest * (1 + 1e-9):
                    return ends
    return None
