"""A formula's right side, read as arithmetic: the `MeanFunction` that it stands for."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from glmflow.errors import refusal
from glmflow.language.deparse import deparse
from glmflow.language.derivatives import ARITHMETIC, CURVATURES, OPERATIONS
from glmflow.language.evaluator import Evaluator
from glmflow.language.functions.table import match_arguments
from glmflow.language.mean_function import MeanFunction, Operation, Role
from glmflow.language.syntax import Call, Expression, Name, Number, names_in, nodes_in, parts_of
from glmflow.language.transform import unwrapped
from glmflow.language.values import Frame

# By the operator, for a parameter on its left and for one on its right.
ROLES: dict[str, tuple[Role, Role]] = {
    "+": ("place", "place"),
    "-": ("place", "place"),
    "*": ("rate", "rate"),
    "/": ("length", "length"),
    "^": ("base", "exponent"),
}


def mean_function(
    tree: Expression, parameters: Sequence[str], positive: Container[str], columns: Container[str]
) -> MeanFunction:
    """Refuses a function of a parameter that has no derivatives. `columns` names those of the data."""
    arithmetic = _as_arithmetic(tree, parameters)
    leaves = list(dict.fromkeys(_leaves(arithmetic, parameters)))
    inputs = [leaf for leaf in leaves if _has_any(leaf, columns)]
    constants = [leaf for leaf in leaves if leaf not in inputs]
    places: dict[Expression, int] = {
        node: place for place, node in enumerate((*map(Name, parameters), *inputs, *constants))
    }
    operations = []

    def place_of(node: Expression) -> int:
        if node not in places:
            assert isinstance(node, Call)
            operations.append(Operation(node.function, tuple(map(place_of, node.arguments))))
            places[node] = len(places)
        return places[node]

    result = place_of(arithmetic)
    no_data = Evaluator(Frame({}, np.ones(1, np.intp), "the formula"))
    return MeanFunction(
        parameters=tuple(parameters),
        positive=tuple(j for j, name in enumerate(parameters) if name in positive),
        inputs=tuple(inputs),
        constants=tuple(float(no_data.numbers(constant)[0]) for constant in constants),
        operations=tuple(operations),
        result=result,
        roles=tuple(_role(arithmetic, name, columns) for name in parameters),
        key=_spelling(tree, ()),
        has_like_parts=_has_like_parts(tree, parameters),
    )


def _leaves(node: Expression, parameters: Container[str]) -> Iterator[Expression]:
    if not _has_any(node, parameters):
        yield node
        return
    for part in parts_of(node):
        yield from _leaves(part, parameters)


def _as_arithmetic(node: Expression, parameters: Container[str]) -> Expression:
    """With every call that holds a parameter among `OPERATIONS`, and with its usual number of operands."""
    node = unwrapped(node)
    if not isinstance(node, Call) or not _has_any(node, parameters):
        return node
    if node.function not in ARITHMETIC:
        named = match_arguments(node).named
        if node.function not in OPERATIONS:
            known = ", ".join(sorted(("exp", "log", *CURVATURES)))
            raise refusal(
                f"`{node.function}` cannot hold a parameter, as the mean must change smoothly with each.",
                f"Parameters may stand in arithmetic, and in {known}.",
                excerpt=node.excerpt,
            )
        calls = [Call(node.function, (_as_arithmetic(named[key], parameters),)) for key in sorted(named)]
        return Call("/", (calls[1], calls[0])) if "base" in named else calls[0]
    operands = [_as_arithmetic(part, parameters) for part in node.arguments]
    if len(operands) == 1:
        return Call("*", (Number(-1.0), operands[0])) if node.function == "-" else operands[0]
    return reduce(lambda left, right: replace(node, arguments=(left, right)), operands)


def _role(arithmetic: Expression, parameter: str, columns: Container[str]) -> Role | None:
    """By where it first meets the data, alone or with constants."""
    for node in nodes_in(arithmetic):
        if isinstance(node, Call) and node.function in ROLES and len(node.arguments) == 2:
            for side, role in enumerate(ROLES[node.function]):
                own, other = node.arguments[side], node.arguments[1 - side]
                if names_in(own) == [Name(parameter)] and _has_any(other, columns):
                    return role
    return None


def _has_like_parts(tree: Expression, parameters: Container[str]) -> bool:
    for node in nodes_in(tree):
        for operators in ("+-", "*/"):
            parts = [part for _, part in _operands(node, operators) if isinstance(part, Call)]
            moved = {part for part in parts if _has_any(part, parameters)}
            if len({_spelling(part, parameters) for part in moved}) < len(moved):
                return True
    return False


def _has_any(node: Expression, names: Container[str]) -> bool:
    return any(name.name in names for name in names_in(node))


def _operands(node: Expression, operators: str, inverted: bool = False) -> list[tuple[bool, Expression]]:
    """Of a run of `+-` or of `*/`: whether each is subtracted or divides, and the operand."""
    node = unwrapped(node)
    if not (isinstance(node, Call) and node.function in tuple(operators)):
        return [(inverted, node)]
    last = len(node.arguments) - 1
    return [
        found
        for place, part in enumerate(node.arguments)
        for found in _operands(part, operators, inverted ^ (node.function == operators[1] and place == last))
    ]


def _spelling(node: Expression, nameless: Container[str]) -> str:
    node = unwrapped(node)
    if not isinstance(node, Call):
        return "?" if isinstance(node, Name) and node.name in nameless else deparse(node)
    for operators in ("+-", "*/"):
        if node.function in tuple(operators):
            parts = (operators[sign] + _spelling(part, nameless) for sign, part in _operands(node, operators))
            return f"({''.join(sorted(parts))})"
    parts = (_spelling(part, nameless) for part in parts_of(node))
    return f"{node.function}{[key for key, _ in node.keywords]}({','.join(parts)})"
