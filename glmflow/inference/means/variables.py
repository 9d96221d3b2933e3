"""The data's columns as a reference grid sees them: their levels, their means, and what follows from them."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.data.sample import Sample
from glmflow.language.factors import iso_labels, without_unused
from glmflow.language.interpreter import looks_at_other_rows, row_names
from glmflow.language.syntax import Call, Expression, Name
from glmflow.language.values import Column, Factor
from glmflow.number_text import number_label
from glmflow.spec.schema import Spec
from glmflow.terms.smooths.variables import inputs_of

QUANTILE_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class Variable:
    """A column in the rows fitted."""

    name: str
    column: Column
    is_date: bool

    @cached_property
    def numbers(self) -> Array:
        assert not isinstance(self.column, Factor)
        missing = np.isnan(self.column)
        return self.column[~missing] if missing.any() else self.column

    @cached_property
    def mean(self) -> float:
        return float(self.numbers.mean())

    @cached_property
    def ends(self) -> Array:
        return np.array([self.numbers.min(), self.numbers.max()])

    @cached_property
    def distinct(self) -> Column:
        """One row for each level, or for each value."""
        if isinstance(self.column, Factor):
            return Factor(np.arange(len(self.column.levels)), self.column.levels, self.column.logical)
        return np.unique(self.numbers)

    @cached_property
    def has_levels(self) -> bool:
        """As in emmeans, a number with only two values counts as a factor."""
        if isinstance(self.column, Factor):
            return True
        return len(np.unique(self.numbers[:100])) <= 2 and len(self.distinct) == 2

    @cached_property
    def typical(self) -> Array:
        """Round values near the 10th, 50th and 90th percentiles. There are two or three."""
        some = self.numbers[:: max(1, len(self.numbers) // QUANTILE_ROWS)]
        values = np.unique(np.quantile(some, [0.1, 0.5, 0.9], method="nearest"))
        return np.unique(self.rounded(values if len(values) > 1 else self.ends))

    def rounded(self, values: Array) -> Array:
        """To about two digits of their spread, but never past the data's range."""
        spread = np.ptp(values) or np.ptp(self.ends) or 1.0
        sizes = np.minimum(spread, values) if self.ends[0] > 0 else np.full(len(values), spread)
        places = np.maximum(1 - np.floor(np.log10(sizes)), 0 if self.is_date else -np.inf)
        rounded = np.array([round(v, int(p)) for v, p in zip(values.tolist(), places, strict=True)])
        return rounded.clip(*self.ends)

    def labels(self, values: Column) -> list[str]:
        if isinstance(values, Factor):
            return [values.levels[code] for code in values.codes]
        return iso_labels(values) if self.is_date else [number_label(value) for value in values.tolist()]


class Variables:
    """Looks each column up once, for all the models of a case."""

    def __init__(self, spec: Spec, sample: Sample) -> None:
        self.sample = sample
        self._derive = spec.data.derive
        self._found: dict[str, Variable] = {}
        self._names: dict[Expression, list[str]] = {}

    def __getitem__(self, name: str) -> Variable:
        if name not in self._found:
            dataset = self.sample.dataset
            frame = self.sample.frame
            if name in frame.columns:
                column = frame.columns[name]
            else:
                column = dataset.frame([name]).columns[name][np.searchsorted(dataset.rows, frame.rows)]
            if isinstance(column, Factor):
                self._found[name] = Variable(name, without_unused(column), is_date=False)
            else:
                self._found[name] = Variable(name, column, dataset.is_date(name))
        return self._found[name]

    def names_in(self, expressions: Iterable[Expression]) -> list[str]:
        """The columns that they read row by row."""
        return list(dict.fromkeys(name for one in expressions for name in self._names_in(one)))

    def _names_in(self, expression: Expression) -> list[str]:
        if expression not in self._names:
            names = (name.name for part in unsmoothed([expression]) for name in row_names(part))
            self._names[expression] = [name for name in names if name in self.sample.dataset.names]
        return self._names[expression]

    @cached_property
    def _inputs(self) -> dict[str, list[str]]:
        """Of each derived column. A new row cannot give the old value of one that is overwritten."""
        order = list(self._derive)
        definitions = {name: self.sample.dataset.definition(name) for name in order}
        inputs = {
            name: [] if one is None or looks_at_other_rows(one) else self.names_in([one])
            for name, one in definitions.items()
        }
        return {
            name: own
            for k, (name, own) in enumerate(inputs.items())
            if own and set(own).isdisjoint(order[k:])
        }

    def made_from(self, name: str, known: Collection[str]) -> list[str] | None:
        """The `known` columns that a derived one is worked out from, if it needs no others."""
        found: list[str] = []
        for source in self._inputs.get(name, ()):
            behind = self.made_from(source, known) or ([source] if source in known else None)
            if behind is None:
                return None
            found += behind
        return list(dict.fromkeys(found)) or None

    def parents(self, inner: str, outer: str) -> Index | None:
        """The level of `outer` that each level of `inner` lies in, if one factor is nested in the other."""
        below, above = self[inner].column, self[outer].column
        if not (isinstance(below, Factor) and isinstance(above, Factor)):
            return None
        if not 1 < len(above.levels) < len(below.levels):
            return None
        parents = np.zeros(len(below.levels), np.intp)
        for rows in (slice(1000), slice(None)):  # the first rows mostly settle it
            parents[below.codes[rows]] = above.codes[rows]
            if (parents[below.codes[rows]] != above.codes[rows]).any():
                return None
        return parents

    def classes(self, expressions: Iterable[Expression]) -> dict[str, Call]:
        """The numeric columns that these turn into factors, as `factor(x)` and `cut(x, 3)` do."""
        found: dict[str, Call] = {}
        for part in unsmoothed(expressions):
            if isinstance(part, Call) and isinstance(self.sample.evaluator.value(part), Factor):
                names = self.names_in([part])
                if len(names) == 1 or part.function == "factor":
                    found |= {name: part for name in names if not isinstance(self[name].column, Factor)}
        return found

    def class_values(self, name: str, call: Call) -> tuple[Array, list[str], Index]:
        """A value of `name` in each class that `call` makes of it, their labels, and each row's class."""
        variable = self[name]
        factor = self.sample.evaluator.value(call)
        assert isinstance(factor, Factor) and not isinstance(variable.column, Factor)
        if len(self.names_in([call])) > 1:
            values, codes = np.unique(variable.column, return_inverse=True)
            return values, variable.labels(values), codes
        values = np.empty(len(factor.levels))
        values[factor.codes] = variable.column
        is_plain = call.function == "factor" and call.arguments[:1] == (Name(name),) and not call.keywords
        return values, variable.labels(values) if is_plain else list(factor.levels), factor.codes


def unsmoothed(expressions: Iterable[Expression]) -> list[Expression]:
    """With each smooth replaced by its variables."""
    return [part for one in expressions for part in inputs_of(one)]
