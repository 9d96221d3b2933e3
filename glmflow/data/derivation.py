"""Working out derived columns and declared factors, each only when it is asked for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from glmflow.arrays import Mask
from glmflow.data.table import Table
from glmflow.errors import GlmflowError, Place, located, refusal
from glmflow.language.evaluator import conform
from glmflow.language.factors import TRUTH_LEVELS, label_number, to_factor, with_levels
from glmflow.language.functions.site import several_columns
from glmflow.language.interpreter import Interpreter
from glmflow.language.outcomes import Evaluated
from glmflow.language.syntax import Expression
from glmflow.language.values import Column, Factor, Frame, Matrix, is_missing


@dataclass(frozen=True)
class Step:
    """One entry of `derive`. `sources` are the file's columns behind it; `squeezed` needs the n fitted.

    One that `is_filtered_on` is worked out before the filter, and so learns from all rows.
    """

    name: str
    expression: Expression
    place: Place
    sources: tuple[str, ...]
    squeezed: bool
    is_filtered_on: bool = False


def declared(column: Column, levels: Sequence[str]) -> Factor:
    """A factor with these levels first, and any others after them. `1.0` is the level `1`."""
    factor = to_factor(column)

    def meaning(label: str) -> float | str:
        number = label_number(label)
        return number if number is not None else label.upper() if factor.logical else label

    spelt = {meaning(level): level for level in levels if level not in factor.levels}
    labels = tuple(v if v in levels else spelt.get(meaning(v), v) for v in factor.levels)
    logical = factor.logical and all(level.upper() in TRUTH_LEVELS for level in levels)
    return with_levels(Factor(factor.codes, labels, logical), list(dict.fromkeys((*levels, *labels))))


class Derivation:
    """Every row of one table, through the spec's steps. New rows have the fitted table as `teacher`."""

    def __init__(
        self,
        source: Table | Frame,
        steps: Sequence[Step],
        factors: Mapping[str, Sequence[str]],
        n_fitted: int,
        teacher: "Derivation | None" = None,
        unsqueezed: "Derivation | None" = None,
        kept: Mask | None = None,
    ) -> None:
        self.kept = kept  # the rows that pass the filter, once they are known
        self.source = source
        self.steps = steps
        self.factors = factors
        self.n_fitted = n_fitted
        self.teacher = teacher
        self._unsqueezed = unsqueezed
        self._held = set(source.columns if isinstance(source, Frame) else source.names)
        self._positions = {step.name: position for position, step in enumerate(steps)}
        self._interpreters: dict[tuple[int, bool], Interpreter] = {}
        self._columns: dict[tuple[str, bool, bool, bool], Evaluated] = {}

    def for_count(self, n_fitted: int) -> "Derivation":
        """The same columns with another n for `squeeze`; those that do not use it are shared."""
        return Derivation(self.source, self.steps, self.factors, n_fitted, unsqueezed=self, kept=self.kept)

    def interpreter(self, before: int, any_case: bool = False) -> Interpreter:
        """What sees the file's columns and the first `before` derived ones."""
        if (before, any_case) not in self._interpreters:
            is_after_filter = before < len(self.steps) and not self.steps[before].is_filtered_on
            self._interpreters[before, any_case] = Interpreter(
                partial(self.column, before=before, any_case=any_case),
                self.source.rows,
                self.source.file,
                self.n_fitted,
                self.teacher.interpreter(before, any_case) if self.teacher else None,
                is_whole_table=True,
                learnt_from=self.kept if is_after_filter else None,
                any_case=None if any_case else self.interpreter(before, any_case=True),
            )
        return self._interpreters[before, any_case]

    def column(
        self, name: str, before: int | None = None, as_factor: bool = False, any_case: bool = False
    ) -> Evaluated | None:
        position = self._positions.get(name)
        derived = position is not None and (before is None or position < before)
        if not derived and name not in self._held:
            return None
        if self._unsqueezed and not (derived and self.steps[self._positions[name]].squeezed):
            return self._unsqueezed.column(name, before, as_factor, any_case)
        key = (name, derived, as_factor, any_case)
        if key not in self._columns:
            # `factors` describes a column as it ends up, not one that `derive` has yet to overwrite.
            levels = self.factors.get(name) if derived or position is None else None
            if derived and not self._is_given(name):
                outcome = self._derive(self._positions[name])
            else:
                outcome = self._read(name, before, levels, as_factor, any_case)
            column = outcome.value
            assert not isinstance(column, Matrix)
            column = declared(column, levels) if levels else to_factor(column) if as_factor else column
            self._columns[key] = Evaluated(
                column, outcome.flaws, outcome.is_date and not isinstance(column, Factor)
            )
        return self._columns[key]

    def _is_given(self, name: str) -> bool:
        """Whether new rows hold a derived column. A file's column that `derive` overwrites is still raw."""
        if self.teacher is None or name not in self._held:
            return False
        return isinstance(self.source, Frame) or name not in self.teacher._held

    def _derive(self, position: int) -> Evaluated:
        step = self.steps[position]
        with located(step.place, f"derived column `{step.name}`"):
            outcome = self.interpreter(position).column(step.expression)
            if isinstance(outcome.value, Matrix):
                raise several_columns(step.expression)
        return outcome

    def _read(
        self, name: str, before: int | None, levels: Sequence[str] | None, as_factor: bool, any_case: bool
    ) -> Evaluated:
        source = self.source
        known = self.teacher.column(name, before, as_factor, any_case) if self.teacher else None
        fitted = known.value if known else None
        assert not isinstance(fitted, Matrix)
        if isinstance(source, Frame):
            column = source.columns[name]
            is_date = bool(known and known.is_date)
        else:
            text = isinstance(fitted, Factor) and not fitted.logical
            column = source.column(name, levels=levels, as_factor=as_factor or text, any_case=any_case)
            is_date = not isinstance(column, Factor) and source.is_date(name)
            if known and known.is_date != is_date and len(filled := np.flatnonzero(~is_missing(column))):
                raise _other_kind(name, is_date, Place(source.file, row=int(source.rows[filled[0]])))
        if fitted is not None:
            column = conform(column, fitted, name, Frame({}, source.rows, source.file))
        return Evaluated(column, is_date=is_date)


def _other_kind(name: str, is_date: bool, place: Place) -> GlmflowError:
    """A spreadsheet's serial number or a year would pass for days since 1970, and a date for a number."""
    if is_date:
        return refusal(
            f"`{name}` holds dates, but it does not in the rows fitted.", "Write it as there.", place
        )
    return refusal(f"`{name}` is not a date, but it is in the rows fitted.", "Write it as 2024-05-31.", place)
