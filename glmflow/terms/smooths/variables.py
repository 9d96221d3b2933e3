"""What a formula's variable reads from the data. A smooth is no value itself, but a call that names some."""

from glmflow.language.syntax import Expression
from glmflow.terms.smooths.calls import read_call
from glmflow.terms.smooths.smooth import is_smooth, smooth_variables


def inputs_of(variable: Expression) -> list[Expression]:
    """The expressions to evaluate for a variable: itself, or a smooth's covariates and its `by`."""
    return smooth_variables(variable) if is_smooth(variable) else [variable]


def is_evaluable(variable: Expression) -> bool:
    """Whether it has a value in each row, which an `Evaluator` can give."""
    return not is_smooth(variable)


def margins_of(variable: Expression) -> list[Expression]:
    """The main effects that it needs beside it: each level's curve is centred, and needs its own mean."""
    by = read_call(variable).by if is_smooth(variable) else None
    return [] if by is None else [by]
