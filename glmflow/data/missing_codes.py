"""Refusing a code such as -9999 that would be fitted as a value."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.data.derivation import Derivation
from glmflow.errors import Faults, Place, ReadingOption, refusal
from glmflow.language.deparse import deparse
from glmflow.language.evaluator import Evaluator
from glmflow.language.functions.summaries import SUMMARIES
from glmflow.language.outcomes import broadcast
from glmflow.language.syntax import Call, Expression, Name, parts_of
from glmflow.number_text import number_label

NINES = (999, 9999, 99999, 999999, 999.9, 9999.9, 999.99, 9999.99)
USUAL_CODES = (*NINES, *(-code for code in NINES), -99, -99.9, -99.99)
LEAST_GAP = 0.25  # as a share of the code, so that 999 hPa beside 1010 to 1015 is a pressure
# These may replace a code, or take it from another row, so their results are looked at in its place.
CHOOSING = ("ifelse", "case_when", "pmin", "pmax", "lag", "as.numeric")
# These make no number of a cell's size.
CLASSIFYING = (
    *("==", "!=", "<", "<=", ">", ">=", "%in%", "!", "&", "&&", "|", "||", "is.na", ":", "n", "row_number"),
    *("factor", "as.factor", "relevel", "as.character", "paste", "paste0", "substr", "startsWith"),
    *("tolower", "toupper"),
)


class Suspect(NamedTuple):
    """Numbers that hold a usual code somewhere, in the rows that pass the filter."""

    carrier: Expression
    numbers: Array
    rows: Index
    is_summarised: bool


def carriers(expression: Expression, summarised: bool = False) -> Iterator[tuple[Expression, bool]]:
    """The parts whose numbers pass into an expression's value, and whether they do so through a summary."""
    if isinstance(expression, Name) or (isinstance(expression, Call) and expression.function in CHOOSING):
        yield expression, summarised
    elif isinstance(expression, Call) and expression.function not in CLASSIFYING:
        groups = dict(expression.keywords).get("by") if expression.function in SUMMARIES else None
        for part in parts_of(expression):
            if part is not groups:
                yield from carriers(part, summarised or expression.function in (*SUMMARIES, "scale"))


def stray_code(numbers: Array, codes: Sequence[float]) -> float | None:
    """A usual code that is further from the other numbers than their range, or alone below zero."""
    least = np.fmin.reduce(numbers, initial=np.inf)
    greatest = np.fmax.reduce(numbers, initial=-np.inf)
    if least not in codes and greatest not in codes:
        return None
    rest = numbers[~np.isin(numbers, codes) & ~np.isnan(numbers)]
    if not len(rest):
        return None
    low, high = rest.min(), rest.max()
    for code, gap in ((least, low - least), (greatest, greatest - high)):
        if code in codes and (gap > max(high - low, LEAST_GAP * abs(code)) or code < 0 <= low):
            return float(code)
    return None


class CodeCheck:
    """Looks at the numbers that reach a fit. `fitted` are positions among the rows that pass the filter."""

    def __init__(self, derivation: Derivation, not_na: Collection[float]) -> None:
        self._derivation = derivation
        self._codes = [code for code in USUAL_CODES if code not in not_na]
        self._positions = {step.name: position for position, step in enumerate(derivation.steps)}
        self._suspects: dict[str, list[Suspect]] = {}

    def check(self, evaluator: Evaluator, expressions: Iterable[Expression], fitted: Index) -> None:
        frame = evaluator.frame
        faults = Faults()
        for carrier in dict.fromkeys(part for expression in expressions for part, _ in carriers(expression)):
            with faults.gathering():
                if not isinstance(carrier, Name):
                    if isinstance(numbers := evaluator.unchecked(carrier), np.ndarray):
                        self._refuse(carrier, numbers, frame.rows)
                elif isinstance(frame.columns.get(carrier.name), np.ndarray):
                    self.check_column(carrier.name, fitted)
        faults.raise_any()

    def check_column(self, name: str, fitted: Index) -> None:
        if name not in self._suspects:
            self._suspects[name] = list(self._suspects_behind(name))
        for suspect in self._suspects[name]:
            rows = slice(None) if suspect.is_summarised else fitted
            self._refuse(suspect.carrier, suspect.numbers[rows], suspect.rows[rows])

    def _suspects_behind(self, name: str) -> Iterator[Suspect]:
        """The column, or those that it is derived from, if they hold any usual code at all."""
        derivation = self._derivation
        kept = slice(None) if derivation.kept is None else derivation.kept
        waiting: list[tuple[Expression, int, bool]] = [(Name(name), len(derivation.steps), False)]
        seen = set(waiting)
        for carrier, before, is_summarised in waiting:
            position = self._positions.get(carrier.name, before) if isinstance(carrier, Name) else before
            if position < before:
                behind = carriers(derivation.steps[position].expression, is_summarised)
                entries = dict.fromkeys((part, position, summarised) for part, summarised in behind)
                waiting += [entry for entry in entries if entry not in seen]
                seen.update(entries)
                continue
            outcome = derivation.interpreter(before).outcome(carrier)
            numbers = broadcast(outcome.value, len(derivation.source.rows))
            if isinstance(numbers, np.ndarray) and not outcome.is_date and self._holds_code(numbers):
                yield Suspect(carrier, numbers[kept], derivation.source.rows[kept], is_summarised)

    def _holds_code(self, numbers: Array) -> bool:
        large = numbers[np.abs(numbers) >= min(map(abs, USUAL_CODES))]
        return bool(np.isin(large, self._codes).any())

    def _refuse(self, carrier: Expression, numbers: Array, rows: Index) -> None:
        if (code := stray_code(numbers, self._codes)) is None:
            return
        holds = numbers == code
        label = number_label(code)
        others = f" and in {more:,} more" if (more := np.count_nonzero(holds) - 1) else ""
        raise refusal(
            f"`{deparse(carrier)}` is {label} in this row{others}, far from its other values. "
            "That is a usual code for a missing value.",
            f"Write `na: [{label}]` under `data` or, if it is a true value, `not_na: [{label}]`.",
            Place(self._derivation.source.file, row=int(rows[holds.argmax()])),
            option=ReadingOption("na", (label,), is_placeholder=True),
        )
