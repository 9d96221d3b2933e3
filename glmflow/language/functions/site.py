"""What a function is given: one call, and the means to evaluate its arguments as the kinds it needs."""

from collections.abc import Callable
from typing import Protocol, TypeVar, cast

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.errors import Fault, GlmflowError, Place, refusal, some_names
from glmflow.language.deparse import deparse
from glmflow.language.factors import cell_label, label_number, to_factor
from glmflow.language.outcomes import Evaluated, Flaw, blanked, broadcast, not_finite
from glmflow.language.syntax import Call, Expression, Name, names_in
from glmflow.language.values import Column, Factor, Matrix, Value, is_missing

Lesson = TypeVar("Lesson")
Values = TypeVar("Values", Array, Index)
LARGEST_NUMBER = 1e50  # fitting takes products and powers, which must not overflow
KEEPING_DATES = ("+", "pmin", "pmax", "floor", "ceiling", "round", "ifelse", "case_when")


class Scope(Protocol):
    """The rows that a call is evaluated on. `teacher` is the scope of the rows fitted, if these are new.

    `mean` and the like learn from the rows `learnt_from`, or from all. `any_case` has the same rows, and
    reads levels that differ only by case.
    """

    rows: Index
    file: str
    n_fitted: int
    lessons: dict[Call, object]
    learnt_from: Mask | None
    is_whole_table: bool
    lookup: Callable[[str], Evaluated | None]

    @property
    def any_case(self) -> "Scope": ...

    @property
    def teacher(self) -> "Scope | None": ...

    def outcome(self, expression: Expression) -> Evaluated: ...

    def cells(self, expression: Expression, position: int) -> str: ...


def taught(scope: Scope, values: Values) -> Values:
    """Those of the rows that are learnt from. A constant has one value for all."""
    return values if scope.learnt_from is None or len(values) == 1 else values[scope.learnt_from]


def by_level(factor: Factor, numbers: list[float]) -> Array:
    return np.array([*numbers, np.nan], dtype=float)[factor.codes]


def read_levels(factor: Factor, read: Callable[[str], float | None] = label_number) -> Array:
    """Each row's level as the number that it spells, or NaN."""
    return by_level(factor, [np.nan if number is None else number for number in map(read, factor.levels)])


def as_numbers(value: Value, expression: Expression) -> Array:
    """Numbers, with true and false as 1 and 0. Other factors are refused."""
    if isinstance(value, Matrix):
        raise several_columns(expression)
    if not isinstance(value, Factor):
        return value
    if value.logical or not value.levels:
        return by_level(value, [level.upper() == "TRUE" for level in value.levels])
    written = deparse(expression)
    if all(label_number(level) is not None for level in value.levels):
        mend = f"Write `as.numeric({written})` to use its levels as numbers."
    else:
        mend = f'Use a numeric column, or a comparison such as `{written} == "{value.levels[0]}"`.'
    if not names_in(expression):
        raise refusal(f"{written} is text, where a number is needed.", "", excerpt=expression.excerpt)
    cause = f"`{written}` is a factor ({some_names(value.levels)}), where numbers are needed."
    raise refusal(cause, mend, excerpt=expression.excerpt)


def several_columns(expression: Expression) -> GlmflowError:
    return refusal(
        f"`{deparse(expression)}` gives several columns, where one is needed.",
        "`poly`, `ns` and `bs` can only be terms of a formula, and `cbind` its left side.",
        excerpt=expression.excerpt,
    )


def out_of_range_flaw(scope: Scope, expression: Expression, rows: Mask, numbers: Array | None = None) -> Flaw:
    """Rows that are not finite or, where their `numbers` (columns, rows) are, too large."""

    def explain(row: int) -> Fault:
        is_finite = numbers is not None and np.isfinite(numbers[:, position_of(scope, row)]).all()
        wrong = f"past the limit of ±{LARGEST_NUMBER:g}" if is_finite else "not a finite number"
        cells = "" if isinstance(expression, Name) else scope.cells(expression, position_of(scope, row))
        return Fault(
            f"`{deparse(expression)}` is {wrong}{f' where {cells}' if cells else ''}.",
            "Correct the value, change the expression, or leave such rows out with data.filter.",
            Place(scope.file, row=row),
            expression.excerpt,
        )

    return Flaw(np.broadcast_to(rows, scope.rows.shape), explain)


def position_of(scope: Scope, row: int) -> int:
    return int((scope.rows == row).argmax())


class Site:
    """One call in one scope. It notes the arguments that were read, to pass their flaws on to the result."""

    def __init__(self, call: Call, scope: Scope) -> None:
        self.call = call
        self.scope = scope
        self._read: list[tuple[Evaluated, Mask | None]] = []
        self._flaws: list[Flaw] = []
        self._expected: Mask = np.zeros(1, dtype=bool)

    def refusal(self, cause: str, mend: str = "", at: Expression | None = None) -> GlmflowError:
        return refusal(cause, mend, excerpt=(at or self.call).excerpt or self.call.excerpt)

    def column(self, expression: Expression, where: Mask | None = None, scope: Scope | None = None) -> Column:
        """An argument's values. Its flaws count only in the rows `where` it is used."""
        outcome = (scope or self.scope).outcome(expression)
        if isinstance(outcome.value, Matrix):
            raise several_columns(expression)
        self._read.append((outcome, where))
        self._flaws += outcome.flaws if where is None else [flaw.within(where) for flaw in outcome.flaws]
        return outcome.value

    def column_at(self, expression: Expression, source: Scope, positions: Index) -> Column:
        """An argument's values in other rows, with their flaws. A position of -1 gives a missing value."""
        outcome = source.outcome(expression)
        if isinstance(outcome.value, Matrix):
            raise several_columns(expression)
        value = blanked(cast(Column, broadcast(outcome.value, len(source.rows)))[positions], positions < 0)

        def moved(flaw: Flaw) -> Flaw:
            def explain(row: int) -> Fault:
                return flaw.explain(int(source.rows[positions[position_of(self.scope, row)]]))

            return Flaw(flaw.rows[positions] & (positions >= 0), explain)

        flaws = tuple(map(moved, outcome.flaws))
        self._read.append((Evaluated(value, flaws, outcome.is_date), positions >= 0))
        self._flaws += flaws
        return cast(Column, value)

    def groups(self, expression: Expression) -> Factor:
        return cast(Factor, broadcast(to_factor(self.column(expression)), len(self.scope.rows)))

    def require_whole_table(self) -> None:
        """For functions whose result in a row depends on which other rows there are."""
        if not self.scope.is_whole_table:
            cause = f"`{deparse(self.call)}` looks at other rows, so it cannot stand in a model."
            raise self.refusal(cause, "Work it out under data.derive, and use that column.")

    def numbers(self, expression: Expression, where: Mask | None = None) -> Array:
        return as_numbers(self.column(expression, where), expression)

    def truth(self, expression: Expression, where: Mask | None = None) -> Array:
        """1 for true, 0 for false and NaN for missing."""
        return np.abs(np.sign(self.numbers(expression, where)))

    def constant(self, expression: Expression) -> Column:
        value = self.scope.outcome(expression).sound(self.scope.rows)
        if isinstance(value, Matrix) or len(value) != 1:
            cause = (
                f"`{self.call.function}` needs a fixed value here, but `{deparse(expression)}` is a column."
            )
            raise self.refusal(cause, "Write a number, or text in quotes.", expression)
        return value

    def number(self, expression: Expression) -> float:
        return float(as_numbers(self.constant(expression), expression)[0])

    def whole(self, expression: Expression, what: str, least: int, most: int) -> int:
        number = self.number(expression)
        if not (number.is_integer() and least <= number <= most):
            raise self.refusal(f"{what} must be a whole number from {least} to {most:,}.", at=expression)
        return int(number)

    def learn(self, lesson: Callable[[], Lesson]) -> Lesson:
        """Work something out from the rows fitted, or recall it on new rows."""
        teacher = self.scope.teacher
        if teacher is not None:
            teacher.outcome(self.call)
            return cast(Lesson, teacher.lessons[self.call])
        rows = self.scope.learnt_from
        harmful = self._flaws if rows is None else [flaw.within(rows) for flaw in self._flaws]
        self._flaws += [flaw.spread(self.scope.rows) for flaw in harmful if flaw.rows.any()]
        self.scope.lessons[self.call] = learnt = lesson()
        return learnt

    def excuse(self, rows: Mask) -> None:
        """Forget the flaws in rows whose result does not depend on them."""
        self._flaws = [flaw.within(~rows) for flaw in self._flaws]

    def expect_missing(self, rows: Mask) -> None:
        """Say that a numeric result is rightly missing in these rows, though no argument is."""
        self._expected = rows

    def flag(self, rows: Mask, expression: Expression, cause: str, mend: str) -> None:
        """Refuse these rows if they are used. `cause` follows the value that `expression` has in the row."""
        scope = self.scope
        call = self.call

        def explain(row: int) -> Fault:
            label = cell_label(cast(Column, scope.outcome(expression).value), position_of(scope, row))
            place = Place(scope.file, row=row)
            return Fault(f"`{deparse(expression)}` is {label}, {cause}", mend, place, call.excerpt)

        self._flaws.append(Flaw(np.broadcast_to(rows, scope.rows.shape), explain))

    def gives_date(self) -> bool:
        """A date and some days make a date, but two dates differ by a number."""
        dates = [outcome.is_date for outcome, _ in self._read]
        if self.call.function == "-":
            return dates == [True, False]
        if self.call.function == "lag":
            return dates[-1]
        return self.call.function == "as.Date" or (self.call.function in KEEPING_DATES and any(dates))

    def conclude(self, value: Value) -> Evaluated:
        """The result, flawed where an argument is, or where finite numbers gave one that is not."""
        suspect = not_finite(value)
        flaws = [flaw for flaw in self._flaws if flaw.rows.any()]
        if not flaws and not suspect.any():
            return Evaluated(value)
        suspect = suspect & ~self._expected
        absent = np.zeros(1, dtype=bool)
        for outcome, where in self._read:
            used = np.True_ if where is None else where
            absent = absent | (outcome.missing() & used)
            suspect = suspect & ~(is_missing(outcome.value) & used)
            # A written `Inf`, as among breaks, may stay infinite.
            suspect = suspect & ~(not_finite(outcome.value) & used & ~is_missing(value))
        flaws = [flaw.within(~(absent & is_missing(value))) for flaw in flaws]
        flaws = [
            flaw for flaw in (*flaws, out_of_range_flaw(self.scope, self.call, suspect)) if flaw.rows.any()
        ]
        # One flaw is enough for a row, or a long chain of derived columns would multiply them.
        kept = []
        spoilt = np.zeros(len(self.scope.rows), dtype=bool)
        for flaw in flaws:
            if (flaw.rows & ~spoilt).any():
                kept.append(flaw)
                spoilt |= flaw.rows
        return Evaluated(blanked(value, spoilt) if kept else value, tuple(kept))
