"""A model's predictors as a reader thinks of them: columns of the data, and which of them interact."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.inference.means.grid import ReferenceGrid
from glmflow.inference.means.variables import Variable
from glmflow.language.deparse import deparse
from glmflow.language.syntax import Expression
from glmflow.language.transform import unwrapped
from glmflow.language.values import Column, Factor
from glmflow.model.fitted import FittedModel


@dataclass(frozen=True, eq=False)
class Focus:
    """A variable whose effect is shown. `values` are its levels, or else two or three typical numbers."""

    variable: Variable
    values: Column
    labels: list[str]
    has_levels: bool
    codes: Index | None = None  # each row's class, for a number that a formula cuts into classes
    condition: str | None = None  # what its levels are of, where that is not the column itself

    @property
    def name(self) -> str:
        return self.variable.name

    @property
    def title(self) -> str:
        return self.condition or self.name

    def extremes(self) -> "Focus":
        """A number at its low and its high typical value alone."""
        if self.has_levels:
            return self
        return replace(self, values=self.values[np.array([0, -1])], labels=[self.labels[0], self.labels[-1]])

    def from_nothing(self) -> "Focus":
        """A number whose least value is zero, with that in place of its low typical value."""
        if self.has_levels or self.variable.ends[0] != 0:
            return self
        assert not isinstance(self.values, Factor)
        values = np.r_[0.0, self.values[1:]]
        return replace(self, values=values, labels=self.variable.labels(values))

    def nearest(self, rows: Index | slice) -> Index:
        """The position in `values` that each of these rows comes closest to."""
        column = self.variable.column
        if self.codes is not None:
            return self.codes[rows]
        if isinstance(column, Factor):
            return column.codes[rows]
        assert not isinstance(self.values, Factor)
        return np.searchsorted((self.values[1:] + self.values[:-1]) / 2, column[rows])


def focus_of(grid: ReferenceGrid, name: str) -> Focus:
    variable = grid.variables[name]
    if (call := grid.own_classes.get(name)) is None:
        shown = variable.distinct if variable.has_levels else variable.typical
        return Focus(variable, shown, variable.labels(shown), variable.has_levels)
    values, labels, codes = grid.variables.class_values(name, call)
    names_itself = call.function == "cut" or labels == variable.labels(values)
    condition = None if names_itself else deparse(unwrapped(call))
    return Focus(variable, values, labels, has_levels=True, codes=codes, condition=condition)


class FocalPredictors:
    """A derived column that is made from other predictors, as a square is, counts as part of them."""

    def __init__(self, model: FittedModel, grid: ReferenceGrid) -> None:
        self.model = model
        self.grid = grid
        self.variables = grid.variables
        self._groups: dict[tuple[str, ...], list[list[str]]] = {}
        self._found: dict[str, Focus] = {}

    def __getitem__(self, name: str) -> Focus:
        if name not in self._found:
            self._found[name] = focus_of(self.grid, name)
        return self._found[name]

    def groups(self, *parts: str) -> list[list[str]]:
        """The largest sets of variables that share a term of `parts`, by default all that are drawn."""
        if parts not in self._groups:
            self._groups[parts] = self._find_groups(parts or self.model.family.effect_parts)
        return self._groups[parts]

    def _find_groups(self, parts: Sequence[str]) -> list[list[str]]:
        candidate = self.model.candidate
        terms = (
            term for part in parts if part in candidate.formulas for term in candidate.effect_terms(part)
        )
        found = [own for term in terms if (own := self.varying_in(term.variables))]
        order = list(dict.fromkeys(name for own in found for name in own))
        sets = list(dict.fromkeys(map(frozenset, found)))
        largest = [sorted(own, key=order.index) for own in sets if not any(own < other for other in sets)]
        return sorted(largest, key=lambda own: order.index(own[0]))

    def varying_in(self, expressions: Iterable[Expression]) -> list[str]:
        """The columns behind them that take several values."""
        return [name for name in self._sources(self.variables.names_in(expressions)) if self._varies(name)]

    def _varies(self, name: str) -> bool:
        variable = self.variables[name]
        if isinstance(variable.column, Factor):
            return len(variable.column.levels) > 1
        return bool(len(variable.numbers) and np.ptp(variable.ends) > 0)

    def _sources(self, names: Sequence[str]) -> list[str]:
        made_from = self.variables.made_from
        return list(dict.fromkeys(one for name in names for one in made_from(name, self._known) or [name]))

    @cached_property
    def _known(self) -> set[str]:
        """The model's own columns, and any column that is the only source of several of them."""
        dataset = self.variables.sample.dataset
        sources = [dataset.sources(name) for name in self.grid.names]
        return {*self.grid.names, *(own[0] for own in sources if len(own) == 1 and sources.count(own) > 1)}

    @cached_property
    def exposures(self) -> list[str]:
        """The columns that the mean uses only in its offsets."""
        in_terms = {name for group in self.groups() for name in group}
        names = self._sources(self.variables.names_in(self.model.candidate.terms.offsets))
        return [name for name in names if name not in in_terms]


def arranged(group: Sequence[Focus]) -> list[Focus]:
    """Numbers first, then factors from the most levels down: the first is what the others modify."""
    numbers = [focus for focus in group if not focus.has_levels]
    factors = [focus for focus in group if focus.has_levels]
    return numbers + sorted(factors, key=lambda focus: -len(focus.labels))


def span_of(focus: Focus, count: int, geometric: bool = False, ends: Array | None = None) -> Array:
    low, high = focus.variable.ends if ends is None else ends
    return np.asarray((np.geomspace if geometric else np.linspace)(low, high, count))
