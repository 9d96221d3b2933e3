"""A table after the spec's `rename`, `derive`, `factors` and `filter`."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import cast

import numpy as np

from glmflow.arrays import Index, Mask
from glmflow.data.derivation import Derivation, Step
from glmflow.data.missing_codes import CodeCheck
from glmflow.data.table import Table
from glmflow.errors import Fault, Faults, GlmflowError, Place, located, nearest, refusal, some_names
from glmflow.language.deparse import deparse, quote_name
from glmflow.language.functions.table import check_functions
from glmflow.language.interpreter import CONSTANTS
from glmflow.language.outcomes import Evaluated, FlawedFrame, take_flaws
from glmflow.language.parser import MAX_DEPTH, parse_expression
from glmflow.language.ranges import is_range, range_names, written_out
from glmflow.language.syntax import Call, Expression, Logical, Name, depth_of, names_in, parts_of
from glmflow.language.values import Column, Factor, Frame, Matrix
from glmflow.spec.column_names import file_columns
from glmflow.spec.schema import Spec


def uses_squeeze(expression: Expression) -> bool:
    return isinstance(expression, Call) and (
        expression.function == "squeeze" or any(map(uses_squeeze, parts_of(expression)))
    )


def assemble(columns: dict[str, Evaluated], rows: Index, file: str) -> Frame:
    values = {name: cast(Column, outcome.value) for name, outcome in columns.items()}
    flaws = {name: outcome.flaws for name, outcome in columns.items() if outcome.flaws}
    dates = frozenset(name for name, outcome in columns.items() if outcome.is_date)
    return FlawedFrame(values, rows, file, flaws, dates)


class Dataset:
    """Columns are typed and derived when first used, so one that no model needs cannot stop a run.

    Read a frame through an `Evaluator`: it refuses a derived cell that could not be computed, which
    the frame itself shows as blank.
    """

    def __init__(self, spec: Spec, table: Table) -> None:
        self._spec = spec
        table = table.spelt_as(file_columns(spec))
        self._check_rename(table)
        self.table = table.renamed(spec.data.rename) if spec.data.rename else table
        self.names: list[str] = list(self.table.names)
        self._known = set(self.names)
        self._steps: dict[str, Step] = {}
        self._depths: dict[str, int] = {}

        faults = Faults()
        for name, text in spec.data.derive.items():
            self._add_step(name, text, faults)
        for name in spec.data.factors:
            with faults.gathering(), located(spec.place("data", "factors", name), "data.factors"):
                self._require_columns([Name(name)])
        condition = None
        if spec.data.filter is not None:
            with faults.gathering(), located(spec.place("data", "filter"), "the filter"):
                condition = self._checked(spec.data.filter)
        faults.raise_any()

        total = len(self.table.rows)
        self._derivation = Derivation(self.table, self._steps_for(condition), spec.data.factors, total)
        self._by_count = {total: self._derivation}
        self._kept = None
        if condition is not None:
            self._derivation.kept = self._apply_filter(condition)
            self._kept = np.flatnonzero(self._derivation.kept)
        self.rows: Index = self.table.rows if self._kept is None else self.table.rows[self._kept]
        self.filtered_out = total - len(self.rows)
        self.codes = CodeCheck(self._derivation, spec.data.not_na)
        self._columns: dict[tuple[str, bool, int | None], Evaluated] = {}

    def require(self, names: Iterable[Name]) -> None:
        """Refuse every name that is neither a column nor a constant such as `pi`."""
        self._require_columns(name for name in names if name.name not in CONSTANTS)

    def is_date(self, name: str) -> bool:
        """Whether a column, of the file or derived, holds days since 1970-01-01."""
        try:
            return name in self._known and self._column(name, False, len(self.rows)).is_date
        except GlmflowError:
            return False

    def sources(self, name: str) -> list[str]:
        """The file's columns, after renaming, that a column is worked out from."""
        return list(self._steps[name].sources) if name in self._steps else [name]

    def definition(self, name: str) -> Expression | None:
        """A derived column's expression, with its ranges of columns written out."""
        return self._steps[name].expression if name in self._steps else None

    def responses(self) -> list[str]:
        """The spec's, with each range of columns written out."""
        found = []
        for text in self._spec.responses:
            with located(self._spec.place("response"), "`response`"):
                expression = parse_expression(text) if re.match(r"columns\s*\(", text) else Name(text)
                if text not in self._known and is_range(expression):
                    self._require_columns(names_in(expression))
                    found += range_names(cast(Call, expression), self.names)
                else:
                    found.append(text)
        return list(dict.fromkeys(found))

    def frame(
        self, names: Iterable[str], as_factor: Iterable[str] = (), n_fitted: int | None = None
    ) -> Frame:
        """The rows that pass the filter. `n_fitted` is the n of `squeeze`, by default their number."""
        grouping = dict.fromkeys(as_factor)
        faults = Faults()
        columns = {}
        for name in self._wanted((*names, *grouping)):
            with faults.gathering():
                columns[name] = self._column(name, name in grouping, n_fitted or len(self.rows))
        faults.raise_any()
        return assemble(columns, self.rows, self.table.file)

    def unfiltered(self, name: str) -> Frame:
        """One column, in every row of the table."""
        return assemble(
            {name: cast(Evaluated, self._derivation.column(name))}, self.table.rows, self.table.file
        )

    def new_rows(
        self,
        source: Table | Frame,
        names: Iterable[str],
        as_factor: Iterable[str] = (),
        n_fitted: int | None = None,
    ) -> Frame:
        """Other rows through the same steps, unfiltered. A Frame's columns are all taken as they stand."""
        if not isinstance(source, Frame):
            rename = self._spec.data.rename
            source = source.renamed({new: old for new, old in rename.items() if old in source.names})
        teacher = self._for_count(n_fitted or len(self.rows))
        derivation = Derivation(source, teacher.steps, teacher.factors, teacher.n_fitted, teacher)
        grouping = dict.fromkeys(as_factor)
        faults = Faults()
        columns = {}
        for name in self._wanted((*names, *grouping)):
            with faults.gathering():
                outcome = derivation.column(name, as_factor=name in grouping)
                if outcome is None:
                    cause = f"the models use `{name}`, but this table has no such column."
                    raise refusal(cause, f"Add `{name}` to it.", Place(source.file))
                columns[name] = outcome
        faults.raise_any()
        return assemble(columns, source.rows, source.file)

    def _wanted(self, names: Iterable[str]) -> list[str]:
        wanted = [name for name in dict.fromkeys(names) if name in self._known or name not in CONSTANTS]
        self._require_columns(Name(name) for name in wanted if name not in self._known)
        return wanted

    def _require_columns(self, names: Iterable[Name]) -> None:
        unknown = [name for name in dict.fromkeys(names) if name.name not in self._known]
        if unknown:
            raise GlmflowError(*map(self._unknown, unknown))

    def _unknown(self, used: Name) -> Fault:
        name = used.name
        data = self._spec.data
        if name in data.derive:
            cause = f"`{name}` is used before data.derive defines it."
            return Fault(cause, "Define each column above those that use it.", excerpt=used.excerpt)
        renamed = {old: new for new, old in data.rename.items()}
        if name in renamed:
            cause = f"`{name}` is used, but data.rename calls that column `{renamed[name]}`."
            return Fault(cause, f"Write `{renamed[name]}`.", excerpt=used.excerpt)
        close = nearest(name, self.names)
        if close is None:
            mend = f"Its columns are {some_names(tuple(self.names))}. Text, such as a level, needs quotes."
        else:
            ticks = "" if quote_name(close) == close else " with its backticks"
            mend = f"Write `{close}`{ticks}, or define `{name}` under data.derive."
        return Fault(
            f"`{name}` is used, but {self.table.file} has no such column.", mend, excerpt=used.excerpt
        )

    def _check_rename(self, table: Table) -> None:
        rename = self._spec.data.rename
        faults = []
        for new, old in rename.items():
            place = self._spec.place("data", "rename", new)
            if old not in table.names:
                close = nearest(old, table.names)
                mend = f"Write `{close}`." if close else f"Its columns are {some_names(tuple(table.names))}."
                if new in table.names:
                    mend = f"The new name comes first: write `{old}: {new}`."
                faults.append(
                    Fault(f"data.rename uses `{old}`, but {table.file} has no such column.", mend, place)
                )
            elif new in table.names and new not in rename.values():
                cause = f"data.rename makes `{new}`, but {table.file} already has such a column."
                faults.append(Fault(cause, "Choose another name.", place))
        if faults:
            raise GlmflowError(*faults)

    def _checked(self, text: str) -> Expression:
        expression = parse_expression(text)
        faults = Faults()
        with faults.gathering():
            self.require(names_in(expression))
        with faults.gathering():
            if not (faults.found and "columns" in text):  # a range with an unknown end
                expression = written_out(expression, self.names)
                check_functions(expression)
        faults.raise_any()
        if self._depth(expression) > MAX_DEPTH:
            cause = f"with the derived columns that it uses, it nests more than {MAX_DEPTH} operations."
            raise refusal(cause, "Work it out in fewer steps, or in the data file.")
        return expression

    def _depth(self, expression: Expression) -> int:
        below = (self._depths.get(part.name, 0) for part in names_in(expression))
        return depth_of(expression) + max(below, default=0)

    def _add_step(self, name: str, text: str, faults: Faults) -> None:
        place = self._spec.place("data", "derive", name)
        expression: Expression = Logical(None)  # after a fault, later steps are still checked
        with faults.gathering(), located(place, f"derived column `{name}`"):
            expression = self._checked(text)
        used = [part.name for part in names_in(expression) if part.name in self._known]
        sources = tuple(dict.fromkeys(source for part in used for source in self.sources(part)))
        squeezed = uses_squeeze(expression) or any(map(self._is_squeezed, used))
        self._steps[name] = Step(name, expression, place, sources, squeezed)
        self._depths[name] = self._depth(expression)
        if name not in self._known:
            self.names.append(name)
            self._known.add(name)

    def _steps_for(self, condition: Expression | None) -> list[Step]:
        """The steps, with those marked that the filter needs."""
        needed = {name.name for name in names_in(condition)} if condition else set()
        steps = []
        for step in reversed(self._steps.values()):
            steps.append(replace(step, is_filtered_on=step.name in needed))
            if step.name in needed:
                needed |= {name.name for name in names_in(step.expression)}
        return steps[::-1]

    def _is_squeezed(self, name: str) -> bool:
        return name in self._steps and self._steps[name].squeezed

    def _apply_filter(self, condition: Expression) -> Mask:
        with located(self._spec.place("data", "filter"), "the filter"):
            value = self._derivation.interpreter(len(self._steps)).column(condition).sound(self.table.rows)
            if isinstance(value, Factor) and value.logical:
                true = np.isin(value.codes, [i for i, v in enumerate(value.levels) if v.upper() == "TRUE"])
            elif not isinstance(value, Factor | Matrix) and np.isin(value[~np.isnan(value)], (0, 1)).all():
                true = value == 1
            else:
                mend = 'Write a comparison, such as `Height > 2` or `Site == "North"`.'
                raise refusal(
                    f"`{deparse(condition)}` is not true or false.", mend, excerpt=condition.excerpt
                )
        if not true.any():
            raise refusal(
                f"the filter leaves none of the {len(true):,} rows of {self.table.file}.",
                "Loosen it, or remove it. It keeps the rows where it is true.",
                self._spec.place("data", "filter"),
                condition.excerpt,
            )
        return np.asarray(true)

    def _for_count(self, n_fitted: int) -> Derivation:
        if n_fitted not in self._by_count:
            self._by_count[n_fitted] = self._derivation.for_count(n_fitted)
        return self._by_count[n_fitted]

    def _column(self, name: str, as_factor: bool, n_fitted: int) -> Evaluated:
        squeezed = self._is_squeezed(name)
        key = (name, as_factor, n_fitted if squeezed else None)
        if key not in self._columns:
            derivation = self._for_count(n_fitted) if squeezed else self._derivation
            outcome = cast(Evaluated, derivation.column(name, as_factor=as_factor))
            if self._kept is not None:
                value = cast(Column, outcome.value)[self._kept]
                flaws = take_flaws(outcome.flaws, self._kept)
                outcome = Evaluated(value, flaws, outcome.is_date)
            if levels := self._spec.data.factors.get(name):
                self._check_declared(name, cast(Factor, outcome.value), levels)
            self._columns[key] = outcome
        return self._columns[key]

    def _check_declared(self, name: str, factor: Factor, levels: Collection[str]) -> None:
        stray = np.flatnonzero(factor.codes >= len(set(levels)))
        if len(stray):
            first = factor.levels[factor.codes[stray[0]]]
            missing = tuple(factor.levels[code] for code in np.unique(factor.codes[stray]))
            raise refusal(
                f"`{name}` is `{first}`, which is not among its levels under data.factors.",
                f"Add {some_names(missing)} to them ({self._spec.place('data', 'factors', name)}), "
                "or leave such rows out with data.filter.",
                Place(self.table.file, row=int(self.rows[stray[0]])),
            )
