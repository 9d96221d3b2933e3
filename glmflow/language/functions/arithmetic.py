"""Functions of numbers, row by row."""

from collections.abc import Callable
from functools import reduce

import numpy as np

from glmflow.arrays import Array
from glmflow.language.functions.site import Site
from glmflow.language.syntax import Expression, Number
from glmflow.language.values import Matrix

Curve = Callable[[Array], Array]
ZERO = Number(0.0)
ONE = Number(1.0)
MOST_DIGITS = 300


def logit(p: Array) -> Array:
    return np.log(p / (1 - p))


def logistic(x: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-x)))


# Each function with its derivative, which gives a transformed response its Jacobian.
SMOOTH: dict[str, tuple[Curve, Curve]] = {
    "log2": (np.log2, lambda x: 1 / (x * np.log(2))),
    "log10": (np.log10, lambda x: 1 / (x * np.log(10))),
    "log1p": (np.log1p, lambda x: 1 / (1 + x)),
    "sqrt": (np.sqrt, lambda x: 0.5 / np.sqrt(x)),
    "exp": (np.exp, np.exp),
    "abs": (np.abs, np.sign),
    "sin": (np.sin, np.cos),
    "cos": (np.cos, lambda x: -np.sin(x)),
    "tan": (np.tan, lambda x: 1 / np.cos(x) ** 2),
    "asin": (np.arcsin, lambda x: 1 / np.sqrt(1 - x**2)),
    "acos": (np.arccos, lambda x: -1 / np.sqrt(1 - x**2)),
    "atan": (np.arctan, lambda x: 1 / (1 + x**2)),
    "asinh": (np.arcsinh, lambda x: 1 / np.hypot(1, x)),
    "qlogis": (logit, lambda p: 1 / (p * (1 - p))),
    "logit": (logit, lambda p: 1 / (p * (1 - p))),
    "plogis": (logistic, lambda x: logistic(x) * logistic(-x)),
}


def unary(curve: Curve) -> Callable[..., Array]:
    def run(site: Site, x: Expression) -> Array:
        return curve(site.numbers(x))

    return run


def binary(operation: Callable[[Array, Array], Array]) -> Callable[..., Array]:
    def run(site: Site, left: Expression, right: Expression) -> Array:
        return operation(site.numbers(left), site.numbers(right))

    return run


def plus(site: Site, *values: Expression) -> Array:
    return reduce(np.add, map(site.numbers, values))


def minus(site: Site, left: Expression, right: Expression | None = None) -> Array:
    return -site.numbers(left) if right is None else site.numbers(left) - site.numbers(right)


def power(base: Array, exponent: Array) -> Array:
    return np.power(base, exponent[0] if len(exponent) == 1 else exponent)


def log(site: Site, x: Expression, base: Expression | None = None) -> Array:
    if base is None:
        return np.log(site.numbers(x))
    # log10 is exact at powers of ten, so that floor(log(1000, 10)) is 3.
    curve = np.log2 if base == Number(2.0) else np.log10
    divisor = curve(site.numbers(base))
    return np.asarray(curve(site.numbers(x)) / np.where(np.isinf(divisor), np.nan, divisor))


def round_half_even(site: Site, x: Expression, digits: Expression = ZERO) -> Array:
    """The nearer of the two neighbouring decimals as they are stored, and on a tie the even one."""
    numbers = site.numbers(x)
    places = site.whole(digits, "the digits of `round`", -MOST_DIGITS, MOST_DIGITS)
    unit = 10.0 ** abs(places)
    scaled = numbers * unit if places >= 0 else numbers / unit
    floor, ceiling = np.floor(scaled), np.ceil(scaled)
    down, up = (floor / unit, ceiling / unit) if places >= 0 else (floor * unit, ceiling * unit)
    below, above = numbers - down, up - numbers
    rounded = np.where((above < below) | ((above == below) & (floor % 2 == 1)), up, down)
    return np.where(np.abs(scaled) < 1e15, rounded, numbers)


def pmin(site: Site, *values: Expression, na_rm: bool = False) -> Array:
    return reduce(np.fmin if na_rm else np.minimum, map(site.numbers, values))


def pmax(site: Site, *values: Expression, na_rm: bool = False) -> Array:
    return reduce(np.fmax if na_rm else np.maximum, map(site.numbers, values))


def cbind(site: Site, *values: Expression) -> Matrix:
    columns = np.stack(np.broadcast_arrays(*map(site.numbers, values)))
    names = tuple(getattr(value, "name", "") for value in values)
    return Matrix(columns, names if any(names) else tuple(str(i + 1) for i in range(len(values))))


FUNCTIONS: dict[str, Callable[..., object]] = {
    **{name: unary(curve) for name, (curve, _) in SMOOTH.items()},
    "floor": unary(np.floor),
    "ceiling": unary(np.ceil),
    "+": plus,
    "-": minus,
    "*": binary(np.multiply),
    "/": binary(np.divide),
    "^": binary(power),
    "%%": binary(np.mod),
    "%/%": binary(np.floor_divide),
    "log": log,
    "round": round_half_even,
    "pmin": pmin,
    "pmax": pmax,
    "cbind": cbind,
}
