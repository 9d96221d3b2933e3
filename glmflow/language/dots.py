"""The dot in the formula of a zero part or of the dispersion, which repeats the mean's terms."""

from dataclasses import replace
from functools import reduce

from glmflow.language.syntax import Call, Expression, Name, Number
from glmflow.language.terms import Term, Terms

FORMULA_OPERATORS = ("(", "+", "-", "*", "/", ":", "^", "%in%")


def with_dot_as(mean: Terms, right: Expression, is_operand: bool = False) -> Expression:
    """`right` with each `.` written as the fixed terms of `mean`, without its offsets."""
    if right == Name("."):
        first, *others = tuple(map(_product, mean.terms)) or (Number(1.0),)
        written = Call("+", (first, *others), excerpt=right.excerpt) if others else first
        return Call("(", (written,), excerpt=right.excerpt) if is_operand and others else written
    if isinstance(right, Call) and right.function in FORMULA_OPERATORS:
        binds = right.function not in ("(", "+")
        return replace(right, arguments=tuple(with_dot_as(mean, part, binds) for part in right.arguments))
    return right


def _product(term: Term) -> Expression:
    return reduce(lambda left, right: Call(":", (left, right)), term.variables)
