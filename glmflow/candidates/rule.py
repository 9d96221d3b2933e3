"""A dredge's `rule`: logic over which terms a subset holds.

It is evaluated on intervals, so that it can also rule out a subset whose terms are not all decided yet.
"""

from collections.abc import Callable
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from glmflow.arrays import Mask
from glmflow.errors import refusal
from glmflow.language.parser import parse_expression
from glmflow.language.syntax import Call, Expression, Logical, Number


class Interval(NamedTuple):
    """The least and the greatest value that each subset can give. True is 1, and false 0."""

    low: np.ndarray
    high: np.ndarray

    @property
    def truth(self) -> "Interval":
        return Interval(self.low > 0, self.high > 0)


def _not(a: Interval) -> Interval:
    return Interval(a.high <= 0, a.low <= 0)


def _and(a: Interval, b: Interval) -> Interval:
    return Interval(*map(np.logical_and, a, b))


def _or(a: Interval, b: Interval) -> Interval:
    return Interval(*map(np.logical_or, a, b))


def _plus(a: Interval, b: Interval) -> Interval:
    return Interval(np.add(a.low, b.low, dtype=np.float32), np.add(a.high, b.high, dtype=np.float32))


def _less(a: Interval, b: Interval) -> Interval:
    return Interval(a.high < b.low, a.low < b.high)


def _unequal(a: Interval, b: Interval) -> Interval:
    return _or(_less(a, b), _less(b, a))


def _chain(*terms: Interval) -> Interval:
    """MuMIn's dependency chain: each term comes in only with the one before it."""
    return reduce(_and, (_or(before, _not(after)) for before, after in pairwise(terms)))


UNARY: dict[str, Callable[[Interval], Interval]] = {"(": lambda a: a, "!": _not}
BINARY: dict[str, Callable[[Interval, Interval], Interval]] = {
    "xor": lambda a, b: _unequal(a.truth, b.truth),
    "<": _less,
    ">": lambda a, b: _less(b, a),
    "<=": lambda a, b: _not(_less(b, a)),
    ">=": lambda a, b: _not(_less(a, b)),
    "!=": _unequal,
    "==": lambda a, b: _not(_unequal(a, b)),
}
FOLDED = {"&": _and, "&&": _and, "|": _or, "||": _or, "+": _plus, "sum": _plus}
OPERATIONS = {*UNARY, *BINARY, *FOLDED, "dc"}
ARITHMETIC = ("-", "*", "/", "^", "%in%", "%%", "%/%")


class Rule:
    """`position_of` finds the term that an expression names, or None for one that no subset here can hold."""

    def __init__(self, text: str, position_of: Callable[[Expression], int | None]) -> None:
        self.expression = parse_expression(text)
        self.positions: dict[Expression, int | None] = {}
        self._read(self.expression, position_of)

    @property
    def terms(self) -> list[int]:
        """The positions of those that it names."""
        return [position for position in self.positions.values() if position is not None]

    def may_hold(self, held: Mask, possible: Mask) -> Mask:
        """Both are (subsets, terms). Where they are the same, so that all is decided, the answer is exact."""
        return np.broadcast_to(self._value(self.expression, held, possible).truth.high, len(held))

    def _read(self, node: Expression, position_of: Callable[[Expression], int | None]) -> None:
        if isinstance(node, Number) or (isinstance(node, Logical) and node.value is not None):
            return
        if isinstance(node, Call) and node.function in ARITHMETIC:
            mend = "Use `&`, `|`, `!`, `xor()` and `dc()`, or count terms as in `a + b + c <= 2`."
            raise refusal(f"a rule cannot use `{node.function}`.", mend, excerpt=node.excerpt)
        if not (isinstance(node, Call) and node.function in OPERATIONS):
            self.positions[node] = position_of(node)
            return
        count = len(node.arguments)
        fits = count == 1 if node.function in UNARY else count == 2 if node.function in BINARY else count > 1
        if node.keywords or not fits:
            wanted = "two terms" if node.function in BINARY else "two terms or more"
            raise refusal(f"`{node.function}` takes {wanted}, and nothing else.", excerpt=node.excerpt)
        for argument in node.arguments:
            self._read(argument, position_of)

    def _value(self, node: Expression, held: Mask, possible: Mask) -> Interval:
        if isinstance(node, Number | Logical):
            return Interval(*np.full((2, 1), node.value, float))
        if node in self.positions:
            at = self.positions[node]
            return Interval(*np.zeros((2, 1))) if at is None else Interval(held[:, at], possible[:, at])
        assert isinstance(node, Call)
        values = [self._value(argument, held, possible) for argument in node.arguments]
        if node.function in UNARY:
            return UNARY[node.function](*values)
        if node.function in BINARY:
            return BINARY[node.function](*values)
        return reduce(FOLDED[node.function], values) if node.function in FOLDED else _chain(*values)
