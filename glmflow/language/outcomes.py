"""Values that know which of their rows could not be computed, and why.

`log(0)` is not a missing value: it must stop the analysis, but only if its row is used. So it is
carried along as a flaw until the rows are known.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from glmflow.arrays import Index, Mask
from glmflow.errors import Fault, GlmflowError
from glmflow.language.values import Factor, Frame, Matrix, Value, is_missing


@dataclass(frozen=True, eq=False)
class Flaw:
    """The rows that one cause spoils. `explain` takes the number in the file of any of them."""

    rows: Mask
    explain: Callable[[int], Fault]

    def within(self, rows: Mask) -> "Flaw":
        return Flaw(self.rows & rows, self.explain)

    def spread(self, file_rows: Index) -> "Flaw":
        """The flaw of something learnt from all rows, such as their mean."""
        first = int(file_rows[self.rows.argmax()])
        return Flaw(np.ones_like(self.rows), lambda _: self.explain(first))


@dataclass(frozen=True, eq=False)
class Evaluated:
    """A value that is blank in its flawed rows. A constant has one row, and a date is in days."""

    value: Value
    flaws: tuple[Flaw, ...] = ()
    is_date: bool = False

    def missing(self) -> Mask:
        missing = is_missing(self.value)
        for flaw in self.flaws:
            missing = missing & ~flaw.rows
        return missing

    def sound(self, file_rows: Index) -> Value:
        if self.flaws:
            first = self.flaws[0]
            raise GlmflowError(first.explain(int(file_rows[first.rows.argmax()])))
        return self.value


@dataclass(frozen=True, eq=False)
class FlawedFrame(Frame):
    """A frame with derived columns, whose flaws an evaluator refuses if they are still in it."""

    flaws: Mapping[str, tuple[Flaw, ...]] = field(default_factory=dict)
    dates: frozenset[str] = frozenset()

    def take(self, rows: Index | Mask) -> "FlawedFrame":
        frame = super().take(rows)
        flaws = {name: take_flaws(flaws, rows) for name, flaws in self.flaws.items()}
        return FlawedFrame(frame.columns, frame.rows, frame.file, flaws, self.dates)


def take_flaws(flaws: tuple[Flaw, ...], rows: Index | Mask) -> tuple[Flaw, ...]:
    taken = (Flaw(flaw.rows[rows], flaw.explain) for flaw in flaws)
    return tuple(flaw for flaw in taken if flaw.rows.any())


def blanked(value: Value, rows: Mask) -> Value:
    if isinstance(value, Factor):
        return Factor(np.where(rows, -1, value.codes), value.levels, value.logical)
    if isinstance(value, Matrix):
        return Matrix(np.where(rows, np.nan, value.values), value.suffixes)
    return np.where(rows, np.nan, value)


def broadcast(value: Value, length: int) -> Value:
    """A constant repeated for every row; any other value as it is."""
    if isinstance(value, Matrix):
        values = value.values
        return value if values.shape[1] == length else Matrix(values.repeat(length, axis=1), value.suffixes)
    return value if len(value) == length else value[np.zeros(length, dtype=np.intp)]


def not_finite(value: Value) -> Mask:
    if isinstance(value, Factor):
        return np.zeros(len(value), dtype=bool)
    finite = np.isfinite(value.values).all(axis=0) if isinstance(value, Matrix) else np.isfinite(value)
    return np.asarray(~finite)
