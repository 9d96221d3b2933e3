"""What a formula's variable reads from the data. A smooth is no value itself, but a call that names some."""

from collections.abc import Iterable, Sequence

from glmflow.language.syntax import Call, Expression, names_in
from glmflow.terms.smooths.calls import read_call
from glmflow.terms.smooths.smooth import is_smooth, smooth_variables

FIXED_CURVES = ("poly", "ns", "bs")


def inputs_of(variable: Expression) -> list[Expression]:
    """The expressions to evaluate for a variable: itself, or a smooth's covariates and its `by`."""
    return smooth_variables(variable) if is_smooth(variable) else [variable]


def columns_read(variables: Iterable[Expression]) -> list[str]:
    """The data's columns that they read, each once."""
    inputs = (one for variable in variables for one in inputs_of(variable))
    return list(dict.fromkeys(column.name for one in inputs for column in names_in(one)))


def curved_columns(variable: Expression) -> list[str]:
    """The columns along which it is a smooth, a spline or a polynomial."""
    if is_smooth(variable):
        return columns_read(read_call(variable).covariates)
    return (
        columns_read([variable]) if isinstance(variable, Call) and variable.function in FIXED_CURVES else []
    )


def is_evaluable(variable: Expression) -> bool:
    """Whether it has a value in each row, which an `Evaluator` can give."""
    return not is_smooth(variable)


def margins_of(variable: Expression) -> list[Expression]:
    """The main effects that it needs beside it: each level's curve is centred, and needs its own mean."""
    by = read_call(variable).by if is_smooth(variable) else None
    return [] if by is None else [by]


def is_margin_of(lower: Sequence[Expression], higher: Sequence[Expression]) -> bool:
    """Whether the term with the variables `lower` is one of those that `higher`, a `ti()`, leaves out."""
    if not is_smooth(higher[0]) or not (call := read_call(higher[0])).is_interaction:
        return False
    if not is_smooth(lower[0]):
        return len(lower) == 1 and lower[0] in call.covariates
    other = read_call(lower[0])
    return set(other.arguments) < set(call.covariates) and other.by in (None, call.by)
