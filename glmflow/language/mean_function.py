"""A nonlinear mean, as a list of operations on parameters and on the data."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from glmflow.arrays import Array, Mask
from glmflow.language.derivatives import ONE, OPERATIONS, Jet, at_limits, chained
from glmflow.language.syntax import Expression

# What a parameter is to the data that it meets: added to them, dividing or multiplying them, or in a power.
Role = Literal["place", "length", "rate", "base", "exponent"]

PERIODIC = ("sin", "cos", "tan")


class Operation(NamedTuple):
    """`operands` are places among the parameters, the inputs, the constants and the earlier operations."""

    name: str
    operands: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class MeanFunction:
    """`inputs` are the largest parts of a formula that read columns and no parameter, such as `log(dose)`."""

    parameters: tuple[str, ...]
    positive: tuple[int, ...]  # the parameters that must stay above zero
    inputs: tuple[Expression, ...]
    constants: tuple[float, ...]
    operations: tuple[Operation, ...]
    result: int
    roles: tuple[Role | None, ...]  # of the parameters, by the formula's form: hints at their sizes
    key: str  # the same however sums and products are ordered and bracketed
    has_like_parts: bool  # whether parameters could trade places, as the rates in a sum of exponentials can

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
