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

# How many times larger than a sum its terms may be. A start keeps some room for the fit to move in.
LOST_IN_FIT = 1e10
LOST_IN_START = 1e7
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

    def where_precise(self, parameters: Sequence[Array], inputs: Sequence[Array], order: int) -> Jet:
        """The same for a search, which would otherwise fit the data with its own rounding errors.

        It is NaN where a sum all but cancels in every row, along the last axis.
        """
        jets = self._jets(parameters, inputs, order, None)
        jet, is_precise = at_limits(jets[self.result]), self._is_precise(jets, LOST_IN_FIT)
        return (
            jet
            if is_precise.all()
            else jet._replace(value=np.where(is_precise[..., None], jet.value, np.nan))
        )

    def _is_precise(self, jets: list[Jet], most_lost: float) -> Mask:
        is_precise = np.ones((), bool)
        for (name, operands), jet in zip(
            self.operations, jets[len(jets) - len(self.operations) :], strict=True
        ):
            if name in ("+", "-") and jet.value.shape[-1:] > (1,):
                size = np.abs(np.atleast_1d(jets[operands[0]].value)).max(axis=-1)
                is_precise = is_precise & ~(size > most_lost * np.abs(jet.value).max(axis=-1))
        return is_precise

    def where_regular(
        self, parameters: Sequence[Array], inputs: Sequence[Array], by: Collection[int]
    ) -> tuple[Jet, Mask]:
        """To the first order, and whether the rows, along the last axis, can trace the curve.

        They cannot if a pole lies among them, or if it has more half cycles than there are rows.
        """
        jets = self._jets(parameters, inputs, 1, by)
        regular = self._is_precise(jets, LOST_IN_START)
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
