"""One model matrix whose columns several models share, each column made once."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.model_matrix import ModelMatrix
from glmflow.engine.penalties import Penalty, covered
from glmflow.language.coding import Evaluates, check_columns, check_size, full_codings, term_columns
from glmflow.language.evaluator import Evaluator
from glmflow.language.syntax import Call, Expression
from glmflow.language.terms import Term, Terms
from glmflow.language.values import Factor, Value
from glmflow.terms.smooths.smooth import Smooth, build_smooths, is_smooth

INTERCEPT = "(Intercept)"


@dataclass(frozen=True, eq=False)
class CodedTerm:
    """A term's columns in one model: R's names, and their places in the pool. None is the intercept."""

    term: Term | None
    names: list[str]
    columns: Index
    has_factor: bool = False
    smooths: tuple[tuple[Smooth, Index], ...] = ()  # each with its own columns

    @property
    def label(self) -> str:
        return INTERCEPT if self.term is None else self.term.label

    @property
    def is_parametric(self) -> bool:
        """Whether each column has a free coefficient with a meaning of its own, to list and to test."""
        return not self.smooths

    @property
    def is_one_number(self) -> bool:
        """Whether one coefficient says all about it."""
        return self.is_parametric and not self.has_factor and len(self.columns) <= 1


Layout = tuple[CodedTerm, ...]


def columns_of(layout: Layout) -> Index:
    return np.concatenate([coded.columns for coded in layout] or [np.zeros(0, np.intp)])


def names_of(layout: Layout) -> list[str]:
    return [name for coded in layout for name in coded.names]


class _AsGiven(NamedTuple):
    evaluator: Evaluator

    def value(self, expression: Expression, /) -> Value:
        return self.evaluator.value(expression)

    def coded(self, expression: Expression, /) -> Value:
        return self.evaluator.value(expression)


class Design:
    """Builds a model matrix, the pool, and can build it again on other rows.

    Add every term first; `columns` then holds the pool, and each model is a mask over it.
    """

    def __init__(
        self, evaluator: Evaluator, offsets: Sequence[Expression], intercept: bool, as_given: bool = False
    ) -> None:
        self.as_given = as_given  # whether its numbers stay in the data's units, even under `standardise`
        self.evaluator = evaluator
        self.offsets = tuple(offsets)
        self.names: list[str] = []
        self.keys: dict[Hashable, int] = {}
        self.penalties: list[Penalty] = []
        self._values: dict[int, Array | Mask] = {}  # by place, until they are pooled. Smooths have none.
        self._coded: dict[tuple[Term, tuple[bool, ...]], CodedTerm] = {}
        names = [INTERCEPT] if intercept else []
        self.intercept = CodedTerm(None, names, self._place(names, names, np.ones((len(names), self.rows))))

    @property
    def rows(self) -> int:
        return len(self.evaluator.frame)

    @property
    def is_constant(self) -> bool:
        """Whether it gives every row the same value: it has at most an intercept, and no offset."""
        return len(self.names) == len(self.intercept.names) and not self.offsets

    @property
    def is_penalised(self) -> bool:
        return bool(self.penalties)

    def is_factor(self, variable: Expression) -> bool:
        return not is_smooth(variable) and isinstance(self.evaluator.value(variable), Factor)

    def add(self, term: Term, full: Sequence[bool] | Mask) -> CodedTerm:
        """`full` says which of the term's factors have a column for every level."""
        key = (term, tuple(map(bool, full)))
        if key in self._coded:
            return self._coded[key]
        if is_smooth(term.variables[0]):
            self._coded[key] = self._add_smooths(term, term.variables[0])
        else:
            made = term_columns(term, key[1], self._coding(self.evaluator))
            columns = self._place(made.keys, made.names, made.values)
            self._coded[key] = CodedTerm(term, made.names, columns, any(map(self.is_factor, term.variables)))
        return self._coded[key]

    def _coding(self, evaluator: Evaluator) -> Evaluates:
        return _AsGiven(evaluator) if self.as_given else evaluator

    def add_model(self, terms: Terms) -> Layout:
        everything = np.ones((1, len(terms.terms)), bool)
        codings = full_codings(terms.terms, terms.intercept, self.is_factor, everything)
        parametric = {
            term: full[0]
            for term, full in zip(terms.terms, codings, strict=True)
            if not is_smooth(term.variables[0])
        }
        check_size(list(parametric), list(parametric.values()), self.evaluator, self.rows)
        coded = [self.add(term, full[0]) for term, full in zip(terms.terms, codings, strict=True)]
        return (self.intercept, *coded) if terms.intercept else tuple(coded)

    def _add_smooths(self, term: Term, call: Call) -> CodedTerm:
        placed = []
        for smooth in build_smooths(call, self.evaluator):
            names = [f"{smooth.label}.{j}" for j in range(1, len(smooth.basis) + 1)]
            placed.append((smooth, self._place([(call, name) for name in names], names, ())))
        self.penalties += [penalty for smooth, columns in placed for penalty in smooth.penalties(columns)]
        columns = np.concatenate([columns for _, columns in placed])
        return CodedTerm(term, [self.names[j] for j in columns], columns, smooths=tuple(placed))

    def _place(self, keys: Sequence[Hashable], names: list[str], values: Iterable[Array | Mask]) -> Index:
        for key, name, column in zip_longest(keys, names, values):
            if key not in self.keys:
                self.keys[key] = len(self.names)
                self.names.append(name)
                if column is not None:
                    self._values[self.keys[key]] = column
        check_columns(len(self.names), self.rows)
        return np.array([self.keys[key] for key in keys], dtype=np.intp)

    @cached_property
    def columns(self) -> ModelMatrix:
        places = list(self._values)
        values = np.array([self._values.pop(j) for j in places], float).reshape(len(places), self.rows)
        if len(places) == len(self.names):
            return ModelMatrix.of(values)
        from glmflow.terms.smooths.pooling import pool_with_smooths

        return pool_with_smooths(
            values, places, [coded.smooths for coded in self._coded.values()], self.evaluator
        )

    @cached_property
    def shrunk(self) -> Mask:
        """The penalised columns. Their penalty identifies them, so they are never aliased."""
        return np.isin(np.arange(len(self.names)), covered(self.penalties))

    def mask_of(self, layout: Layout) -> Mask:
        """A model's columns less the aliased. Which is the last depends on its own order, not the pool's."""
        mask = np.zeros(len(self.names), bool)
        columns = columns_of(layout)
        mask[columns] = self.shrunk[columns]
        mask[self.columns.independent(columns[~self.shrunk[columns]])] = True
        return mask

    @cached_property
    def offset(self) -> Array | None:
        return self.offset_on(self.evaluator)

    def offset_on(self, evaluator: Evaluator) -> Array | None:
        return np.sum([evaluator.numbers(part) for part in self.offsets], axis=0) if self.offsets else None

    def values_on(self, evaluator: Evaluator, wanted: Index) -> Array:
        """The pool on other rows. Only the `wanted` columns are made, so only their variables are needed."""
        values = np.zeros((len(self.names), len(evaluator.frame)))
        missing = set(wanted.tolist())
        values[self.intercept.columns] = 1
        for (term, full), coded in self._coded.items():
            if missing.isdisjoint(coded.columns):
                continue
            for smooth, columns in coded.smooths:
                values[columns] = smooth.on(evaluator)
            if not coded.smooths:
                values[coded.columns] = term_columns(term, full, self._coding(evaluator)).values
            missing.difference_update(coded.columns)
        return values
