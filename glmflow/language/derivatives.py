"""An expression's value with its first two derivatives, by the chain rule along its tree.

This is forward-mode automatic differentiation: Griewank & Walther (2008), Evaluating Derivatives, 2nd ed.,
chapters 3 and 13. A derivative that is zero by the expression's form is never stored or worked out.
"""

from collections.abc import Callable, Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.special import expit

from glmflow.arrays import Array
from glmflow.language.functions.arithmetic import SMOOTH

Pair = tuple[int, int]
Key = TypeVar("Key", int, Pair)


class Jet(NamedTuple):
    """`first` is keyed by parameter, and `second` by pairs (j, k) with j <= k. All broadcast to `value`."""

    value: Array
    first: dict[int, Array]
    second: dict[Pair, Array]


class Partials(NamedTuple):
    """Of one operation, by the places of its operands. Each is worked out only if it is needed."""

    value: Array
    first: Sequence[Callable[[], Array]]
    second: dict[Pair, Callable[[], Array]]


ONE = np.ones(())
ARITHMETIC = ("+", "-", "*", "/", "^")

# The second derivative of each function of one number. `SMOOTH` has the function and its first.
CURVATURES: dict[str, Callable[[Array], Array]] = {
    "log2": lambda x: -1 / (x**2 * np.log(2)),
    "log10": lambda x: -1 / (x**2 * np.log(10)),
    "log1p": lambda x: -1 / (1 + x) ** 2,
    "sqrt": lambda x: -0.25 / x**1.5,
    "sin": lambda x: -np.sin(x),
    "cos": lambda x: -np.cos(x),
    "tan": lambda x: 2 * np.tan(x) / np.cos(x) ** 2,
    "asin": lambda x: x / (1 - x**2) ** 1.5,
    "acos": lambda x: -x / (1 - x**2) ** 1.5,
    "atan": lambda x: -2 * x / (1 + x**2) ** 2,
    "asinh": lambda x: -x / np.hypot(1, x) ** 3,
    "qlogis": lambda p: (2 * p - 1) / (p * (1 - p)) ** 2,
    "logit": lambda p: (2 * p - 1) / (p * (1 - p)) ** 2,
    "plogis": lambda x: expit(x) * expit(-x) * np.tanh(x / -2),
}


def of_one_number(name: str) -> Callable[[Array], Partials]:
    function, slope = SMOOTH[name]
    return lambda x: Partials(function(x), [lambda: slope(x)], {(0, 0): lambda: CURVATURES[name](x)})


def _exp(x: Array) -> Partials:
    value = np.exp(x)
    return Partials(value, [lambda: value], {(0, 0): lambda: value})


def _log(x: Array) -> Partials:
    return Partials(np.log(x), [lambda: 1 / x], {(0, 0): lambda: -1 / x**2})


def _quotient(a: Array, b: Array) -> Partials:
    value = a / b
    second = {(0, 1): lambda: -1 / b**2, (1, 1): lambda: 2 * value / b**2}
    return Partials(value, [lambda: 1 / b, lambda: -value / b], second)


def _power(a: Array, b: Array) -> Partials:
    value = a**b
    second = {
        (0, 0): lambda: b * (b - 1) * a ** (b - 2),
        (0, 1): lambda: a ** (b - 1) * (1 + b * np.log(a)),
        (1, 1): lambda: value * np.log(a) ** 2,
    }
    return Partials(value, [lambda: b * a ** (b - 1), lambda: value * np.log(a)], second)


OPERATIONS: dict[str, Callable[..., Partials]] = {
    "+": lambda a, b: Partials(a + b, [lambda: ONE, lambda: ONE], {}),
    "-": lambda a, b: Partials(a - b, [lambda: ONE, lambda: -ONE], {}),
    "*": lambda a, b: Partials(a * b, [lambda: b, lambda: a], {(0, 1): lambda: ONE}),
    "/": _quotient,
    "^": _power,
    "exp": _exp,
    "log": _log,
    **{name: of_one_number(name) for name in CURVATURES},
}


def chained(partials: Partials, operands: Sequence[Jet], order: int) -> Jet:
    """The jet of an operation on `operands`. With an `order` under 2 it has no second derivatives."""
    first: dict[int, Array] = {}
    second: dict[Pair, Array] = {}
    for partial, operand in zip(partials.first, operands, strict=True):
        if operand.first:
            slope = partial()
            for j, derivative in operand.first.items():
                _add(first, j, _times(slope, derivative))
            for pair, derivative in operand.second.items():
                _add(second, pair, _times(slope, derivative))
    for (a, b), partial in partials.second.items() if order > 1 else ():
        left, right = operands[a].first, operands[b].first
        if not (left and right):
            continue
        curvature = partial()
        for j, k in combinations_with_replacement(sorted(left.keys() | right.keys()), 2):
            for of_left, of_right in ((j, k),) if a == b else ((j, k), (k, j)):
                if of_left in left and of_right in right:
                    _add(second, (j, k), _times(_times(curvature, left[of_left]), right[of_right]))
    return Jet(partials.value, first, second)


def _times(a: Array, b: Array) -> Array:
    return b if a is ONE else a if b is ONE else a * b


def _add(sums: dict[Key, Array], key: Key, term: Array) -> None:
    sums[key] = sums[key] + term if key in sums else term


def at_limits(jet: Jet) -> Jet:
    """With zero for each derivative that is 0 times infinity, as that of `x^b` by `b` where x is 0."""
    first = {j: _finite(derivative) for j, derivative in jet.first.items()}
    return Jet(jet.value, first, {pair: _finite(derivative) for pair, derivative in jet.second.items()})


def _finite(values: Array) -> Array:
    return values if np.isfinite(values.sum()) else np.where(np.isfinite(values), values, 0)
