"""The reference grid of emmeans (Searle, Speed & Milliken 1980; Lenth 2016), which is never built whole.

A linear predictor is a sum of terms, so each term is averaged over its own factors alone.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import combinations
from math import prod

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.candidates.block import Block
from glmflow.engine.model_matrix import ModelMatrix
from glmflow.engine.problem import Predictor
from glmflow.errors import GlmflowError
from glmflow.inference.means.variables import Variables, unsmoothed
from glmflow.language.evaluator import Evaluator
from glmflow.language.factors import with_levels
from glmflow.language.syntax import Call, Expression
from glmflow.language.values import Column, Factor, Frame
from glmflow.model.fitted import FittedModel
from glmflow.model.row_design import RowDesign
from glmflow.terms.design import CodedTerm, Design, columns_of
from glmflow.terms.random_effects import RandomPart

CELLS_AT_ONCE = 4_000_000

Cells = Mapping[str, Column]  # the values that some variables are set to, one for each cell


def crossed(values: Cells) -> dict[str, Column]:
    """Every combination, with the first variable changing fastest."""
    sizes = [len(column) for column in values.values()]
    positions = np.unravel_index(np.arange(prod(sizes)), sizes, order="F") if sizes else ()
    return {name: column[at] for (name, column), at in zip(values.items(), positions, strict=True)}


def count_of(cells: Cells) -> int:
    return next(map(len, cells.values()), 1)


def fixed_expressions(model: FittedModel) -> list[Expression]:
    """What the model's predictors are made of, without its random effects."""
    formulas = model.candidate.formulas.values()
    return list(dict.fromkeys(variable for terms in formulas for variable in terms.variables))


@dataclass(frozen=True)
class _Plan:
    """The columns that expressions use. Those not in the cells take each level in turn, or their means."""

    used: tuple[str, ...]
    averaged: tuple[tuple[str, Call | None], ...]
    held: tuple[str, ...]


class ReferenceGrid:
    """Sets some variables, averages over the levels of other factors, and holds numbers at their means.

    `expressions` are all that the models are made of. The derived columns in `following` are worked out from
    where their sources are held, so that models which use one or the other stand at the same data values.
    """

    def __init__(
        self,
        variables: Variables,
        names: Iterable[str],
        expressions: Sequence[Expression] = (),
        following: Collection[str] = (),
    ) -> None:
        self.variables = variables
        self.names = list(names)
        self.expressions = expressions
        self.following = following
        self._constant: dict[object, Array] = {}

    @staticmethod
    def of(variables: Variables, model: FittedModel) -> "ReferenceGrid":
        expressions = fixed_expressions(model)
        return ReferenceGrid(variables, variables.names_in(expressions), expressions)

    def behind(self, name: str, given: Iterable[str]) -> list[str]:
        """The columns that set `name`: a derived one follows those that are given."""
        given = set(given)
        sources = None if name in given else self.variables.made_from(name, given | set(self.names))
        if sources and name in self.following:
            return sources
        if sources and given.isdisjoint(sources):  # it may still follow a column on the way to those
            sources = self.variables.made_from(name, given)
        return sources if sources and not given.isdisjoint(sources) else [name]

    def reads(self, given: Iterable[str]) -> set[str]:
        """Those of `given` that the model depends on."""
        given = set(given)
        return given & {source for name in self.names for source in self.behind(name, given)}

    def unset(self, cells: Cells) -> dict[str, float]:
        """The columns that the cells leave free: the mean at which each is held, or NaN if it is averaged."""
        sources = list(dict.fromkeys(source for name in self.names for source in self.behind(name, cells)))
        plan = self._plan(self.names, sources, cells, is_offset=False)
        held = {name: self.variables[name].mean for name in plan.held}
        return {name: np.nan for name, _ in plan.averaged} | held

    def predictors(self, cells: Cells, block: Block, members: Index) -> tuple[Predictor, ...]:
        """A cell that cannot be worked out, such as a level that no row has, is NaN."""
        predictors = []
        for part in block.predictors_of(members):
            fitted = part.predictor
            if part.design is None or fitted.constant:
                predictors.append(Predictor.own(count_of(cells), fitted.first))
            else:
                columns = ModelMatrix(self._columns(cells, part.design, part.layout))
                predictors.append(Predictor(columns, fitted.first, self._offset(cells, part.design)))
        return block.composed(predictors)

    def at(self, cells: Cells, model: FittedModel) -> tuple[Predictor, ...]:
        return self.predictors(cells, model.block, np.array([model.member]))

    def design(self, cells: Cells, block: Block, members: Index) -> RowDesign:
        random = [self._random_columns(cells, part) for part in block.random]
        return RowDesign(self.predictors(cells, block, members), random)

    def design_of(self, cells: Cells, model: FittedModel) -> RowDesign:
        return self.design(cells, model.block, np.array([model.member]))

    def _random_columns(self, cells: Cells, part: RandomPart) -> Array:
        """(sets, effects, cells): a root of Z'Z, so that averaged levels give their mean variance."""
        effects = len(part.names)
        shape = (effects, effects, count_of(cells))
        if not (slopes := part.term.effects.variables):
            return np.ones(shape)
        products = self._mean(cells, part, slopes, partial(_random_products, part), width=effects**2)
        products = np.broadcast_to(products.reshape(effects, effects, -1), shape).T
        is_known = np.isfinite(products.sum(axis=(1, 2)))
        # Scaled to a unit diagonal, a column such as a year leaves the others their digits.
        lengths = np.sqrt(np.where(is_known[:, None], np.diagonal(products, axis1=1, axis2=2), 0))
        lengths = np.where(lengths > 0, lengths, 1)[:, :, None]
        values, vectors = np.linalg.eigh(np.nan_to_num(products / lengths / lengths.mT))
        root = lengths * vectors * np.sqrt(np.maximum(values, 0))[:, None]
        return np.where(is_known, root.T, np.nan)

    def _columns(self, cells: Cells, design: Design, layout: Sequence[CodedTerm]) -> Array:
        values = np.zeros((len(design.names), count_of(cells)))
        values[design.intercept.columns] = 1
        for coded in layout:
            if coded.term is not None:
                make = partial(_term_values, design, coded)
                values[coded.columns] = self._mean(
                    cells, coded, coded.term.variables, make, width=len(values)
                )
        return values

    def _offset(self, cells: Cells, design: Design) -> Array | None:
        parts = [
            self._mean(cells, one, [one], partial(_offset_values, one), width=1, is_offset=True)[0]
            for one in design.offsets
        ]
        return np.zeros(count_of(cells)) + sum(parts) if parts else None

    def _mean(
        self,
        cells: Cells,
        key: object,
        expressions: Sequence[Expression],
        make: Callable[[Evaluator], Array],
        width: int,
        is_offset: bool = False,
    ) -> Array:
        """(columns, cells), or (columns, 1) where the cells make no difference."""
        used = self.variables.names_in(expressions)
        sources = list(dict.fromkeys(source for name in used for source in self.behind(name, cells)))
        for chain in map(self._chain, (*sources, *cells)):
            if not set(chain).isdisjoint(sources):
                sources += [name for name in chain if name not in sources]
        given = {name: cells[name] for name in sources if name in cells}
        if given or key not in self._constant:
            plan = self._plan(used, sources, given, is_offset)
            values = self._evaluate(given, plan, make, width)
            if given:
                return values
            self._constant[key] = values
        return self._constant[key]

    def _plan(self, used: list[str], sources: list[str], given: Cells, is_offset: bool) -> _Plan:
        classes = self.own_classes
        free = [name for name in sources if name not in given]
        averaged = {
            name: classes.get(name)
            for name in free
            if name in classes
            or isinstance(self.variables[name].column, Factor)
            or (self.variables[name].has_levels and not is_offset)
        }
        held = tuple(name for name in free if name not in averaged)
        return _Plan(tuple(used), tuple(averaged.items()), held)

    @cached_property
    def _nests(self) -> dict[str, tuple[str, Index]]:
        """Each nested factor's nearest outer one, and the level of that which each of its own lies in."""
        factors = [name for name in self.names if isinstance(self.variables[name].column, Factor)]
        factors.sort(key=lambda name: len(self.variables[name].distinct))
        return {
            inner: (outer, parents)
            for outer, inner in combinations(factors, 2)
            if (parents := self.variables.parents(inner, outer)) is not None
        }

    def _chain(self, name: str) -> list[str]:
        """A column, and every factor that it is nested in."""
        return [name, *self._chain(self._nests[name][0])] if name in self._nests else [name]

    def _weights(self, columns: Cells, averaged: Collection[str], each: int) -> Array:
        """Equal, but a nested factor's levels count only in their own outer level, which they share."""
        weights: Array = np.ones(count_of(columns))
        for inner, (outer, parents) in self._nests.items():
            if inner in columns and outer in columns and (inner in averaged or outer in averaged):
                below, above = (self._codes(name, columns[name]) for name in (inner, outer))
                weights *= (parents[below] == above) / np.bincount(parents)[parents[below]]
        weights = weights.reshape(-1, each)
        with np.errstate(invalid="ignore"):
            return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    def _codes(self, name: str, column: Column) -> Index:
        fitted = self.variables[name].column
        assert isinstance(column, Factor) and isinstance(fitted, Factor)
        return with_levels(column, fitted.levels).codes

    @cached_property
    def own_classes(self) -> dict[str, Call]:
        """The numbers that are factors here. One that is cut into classes, but also has a slope, is not."""
        classes = self.variables.classes(self.expressions)
        if not classes:
            return classes
        value = self.variables.sample.evaluator.value
        sloped = self.variables.names_in(
            e for e in unsmoothed(self.expressions) if not isinstance(value(e), Factor)
        )
        return {
            name: call for name, call in classes.items() if call.function == "factor" or name not in sloped
        }

    def _evaluate(self, cells: Cells, plan: _Plan, make: Callable[[Evaluator], Array], width: int) -> Array:
        variables = self.variables
        count = count_of(cells)
        levels = crossed(
            {
                name: variables[name].distinct if call is None else variables.class_values(name, call)[0]
                for name, call in plan.averaged
            }
        )
        each = count_of(levels)
        if count == 1 or count * each * width <= CELLS_AT_ONCE:
            cell, level = np.divmod(np.arange(count * each), each)
            columns = {name: column[cell] for name, column in cells.items()}
            columns |= {name: column[level] for name, column in levels.items()}
            columns |= {name: np.full(len(cell), variables[name].mean) for name in plan.held}
            try:
                values = make(variables.sample.on(Frame(columns, cell + 1, "the grid"), plan.used))
                weights = self._weights(columns, dict(plan.averaged), each)
                return np.asarray((values.reshape(len(values), count, each) * weights).sum(axis=2))
            except GlmflowError:
                if count == 1:
                    return np.full((len(make(variables.sample.evaluator)), 1), np.nan)
        # Halving bounds the memory, and finds the cells that are refused.
        halves = (
            {name: column[half] for name, column in cells.items()}
            for half in np.array_split(np.arange(count), 2)
        )
        return np.hstack([self._evaluate(half, plan, make, width) for half in halves])


def _term_values(design: Design, coded: CodedTerm, evaluator: Evaluator) -> Array:
    return design.values_on(evaluator, columns_of((coded,)))[coded.columns]


def _random_products(part: RandomPart, evaluator: Evaluator) -> Array:
    columns = part.columns_on(evaluator)
    return np.asarray(columns[:, None] * columns).reshape(-1, columns.shape[1])


def _offset_values(offset: Expression, evaluator: Evaluator) -> Array:
    return evaluator.numbers(offset)[None]
