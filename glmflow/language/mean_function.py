"""A nonlinear mean: a formula's right side, read as arithmetic on parameters and on the data."""

from collections.abc import Collection, Container, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Mask
from glmflow.errors import refusal
from glmflow.language.deparse import deparse
from glmflow.language.derivatives import CURVATURES, ONE, OPERATIONS, Jet, at_limits, chained
from glmflow.language.evaluator import Evaluator
from glmflow.language.functions.table import match_arguments
from glmflow.language.syntax import Call, Expression, Name, Number, names_in, parts_of
from glmflow.language.transform import unwrapped
from glmflow.language.values import Frame

PERIODIC = ("sin", "cos", "tan")


class Operation(NamedTuple):
    """`operands` are places among the parameters, the inputs, the constants and the earlier operations."""

    name: str
    operands: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class MeanFunction:
    """`inputs` are the largest parts of `tree` that read columns and no parameter, such as `log(dose)`."""

    tree: Expression
    parameters: tuple[str, ...]
    positive: tuple[int, ...]  # the parameters that must stay above zero
    inputs: tuple[Expression, ...]
    constants: tuple[float, ...]
    operations: tuple[Operation, ...]
    result: int

    def at(
        self,
        parameters: Sequence[Array],
        inputs: Sequence[Array],
        order: int = 0,
        by: Collection[int] | None = None,
    ) -> Jet:
        """With derivatives up to `order`, `by` some parameters or else by all. NaN where it has no value."""
        return at_limits(self._jets(parameters, inputs, order, by)[self.result])

    def where_regular(
        self, parameters: Sequence[Array], inputs: Sequence[Array], by: Collection[int]
    ) -> tuple[Jet, Mask]:
        """To the first order, and whether the rows, along the last axis, can trace the curve.

        They cannot if a pole lies among them, or if it has more half cycles than there are rows.
        """
        jets = self._jets(parameters, inputs, 1, by)
        regular = np.ones(1, bool)
        for name, operands in self.operations:
            values = np.atleast_1d(jets[operands[-1]].value)
            if name == "/" and operands[-1] in self._moved:
                regular = regular & ((values >= 0).all(axis=-1) | (values <= 0).all(axis=-1))
            elif name in PERIODIC:
                distinct = 1 + np.count_nonzero(np.diff(np.sort(values), axis=-1), axis=-1)
                regular = regular & (np.ptp(values, axis=-1) <= np.pi * distinct)
        return at_limits(jets[self.result]), regular

    def _jets(
        self, parameters: Sequence[Array], inputs: Sequence[Array], order: int, by: Collection[int] | None
    ) -> list[Jet]:
        jets = [
            Jet(
                np.where(value > 0, value, np.nan) if j in self.positive else value,
                {j: ONE} if order and (by is None or j in by) else {},
                {},
            )
            for j, value in enumerate(parameters)
        ]
        jets += [Jet(np.asarray(value), {}, {}) for value in (*inputs, *self.constants)]
        with np.errstate(all="ignore"):
            for name, places in self.operations:
                operands = [jets[place] for place in places]
                jets.append(chained(OPERATIONS[name](*(one.value for one in operands)), operands, order))
        return jets

    @cached_property
    def _probe(self) -> list[Jet]:
        """Which derivatives exist follows from the form alone, so any values show it."""
        return self._jets([np.ones(1)] * len(self.parameters), [np.ones(1)] * len(self.inputs), 2, None)

    @cached_property
    def _moved(self) -> set[int]:
        return {place for place, jet in enumerate(self._probe) if jet.first}

    @cached_property
    def linear(self) -> tuple[int, ...]:
        """Parameters in which it is jointly linear, once the others are given."""
        curved = self._probe[self.result].second
        found: list[int] = []
        for k in range(len(self.parameters)):
            if k not in self.positive and not any((j, k) in curved for j in (*found, k)):
                found.append(k)
        return tuple(found)

    @cached_property
    def key(self) -> str:
        """The same however sums and products are ordered and bracketed."""
        return _spelling(self.tree, ())

    @cached_property
    def has_like_parts(self) -> bool:
        """Whether some parameters could trade places, as the two rates in a sum of exponentials can."""
        for node in _nodes(self.tree):
            for operators in ("+-", "*/"):
                parts = [part for _, part in _operands(node, operators) if isinstance(part, Call)]
                moved = [part for part in parts if _has_any(part, self.parameters)]
                if len({_spelling(part, self.parameters) for part in moved}) < len(set(moved)):
                    return True
        return False


def _nodes(node: Expression) -> Iterator[Expression]:
    yield node
    for part in parts_of(node):
        yield from _nodes(part)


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
        tree=tree,
        parameters=tuple(parameters),
        positive=tuple(j for j, name in enumerate(parameters) if name in positive),
        inputs=tuple(inputs),
        constants=tuple(float(no_data.numbers(constant)[0]) for constant in constants),
        operations=tuple(operations),
        result=result,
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
    if node.function not in ("+", "-", "*", "/", "^"):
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
