"""The tree of an R expression. A formula is an expression too, as in R.

Nodes are equal when they mean the same, wherever they were written. Operators are calls:
`a + b` is `Call("+", (a, b))`, `-a` is `Call("-", (a,))` and `(a)` is `Call("(", (a,))`.
A run of `+` is one call, so `a + b + c` is `Call("+", (a, b, c))`; no other operator has over two operands.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from glmflow.errors import Excerpt


@dataclass(frozen=True)
class Node:
    excerpt: Excerpt | None = field(default=None, compare=False, repr=False, kw_only=True)


@dataclass(frozen=True)
class Name(Node):
    """A column, without its backticks."""

    name: str


@dataclass(frozen=True)
class Number(Node):
    value: float


@dataclass(frozen=True)
class Text(Node):
    value: str


@dataclass(frozen=True)
class Logical(Node):
    """`TRUE`, `FALSE`, or `NA` as None."""

    value: bool | None


@dataclass(frozen=True)
class Call(Node):
    function: str
    arguments: tuple["Expression", ...]
    keywords: tuple[tuple[str, "Expression"], ...] = ()


Expression = Name | Number | Text | Logical | Call

# The ways to write an argument that is a switch.
TRUTHS: dict[Expression, bool] = {
    Logical(True): True,
    Name("T"): True,
    Logical(False): False,
    Name("F"): False,
}


@dataclass(frozen=True)
class Formula:
    left: Expression | None
    right: Expression


def parts_of(expression: Expression) -> tuple[Expression, ...]:
    """The arguments of a call, then the values of its keywords."""
    if isinstance(expression, Call):
        return (*expression.arguments, *(value for _, value in expression.keywords))
    return ()


def nodes_in(expression: Expression) -> Iterator[Expression]:
    """Itself, and then all that is inside it, in the order written."""
    yield expression
    for part in parts_of(expression):
        yield from nodes_in(part)


def depth_of(expression: Expression) -> int:
    return 1 + max(map(depth_of, parts_of(expression)), default=0)


def names_in(expression: Expression) -> list[Name]:
    """The columns that an expression uses, each once, in the order written."""
    if isinstance(expression, Call):
        return list(dict.fromkeys(name for part in parts_of(expression) for name in names_in(part)))
    return [expression] if isinstance(expression, Name) else []
