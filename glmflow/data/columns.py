"""Deciding whether a column holds numbers, dates or levels, and refusing the cells that do not fit."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from glmflow.arrays import Array, Index, Mask
from glmflow.data.cells import BadCell, Cells, matching, tidy, to_floats, trimmed
from glmflow.data.dates import ANY_DATE, LIKE_A_DATE, read_dates
from glmflow.data.levels import factor_with_levels, number_labels
from glmflow.data.numbers import (
    AMBIGUOUS,
    ANY_NUMBER,
    PROBED_CELLS,
    Notation,
    is_number,
    plain_numbers,
    read_numbers,
)
from glmflow.errors import ReadingOption
from glmflow.language.factors import iso_labels, label_number
from glmflow.language.values import Column, Factor

# As spreadsheets write them in English, German, French, Spanish, Portuguese, Italian and Dutch.
SPREADSHEET_ERRORS = (
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#ERROR!"),
    *("#NV", "#WERT!", "#BEZUG!", "#ZAHL!", "#VALEUR!", "#NOM?", "#NOMBRE!", "#NUL!"),
    *("#N/D", "#¡DIV/0!", "#¡VALOR!", "#¡REF!", "#¿NOMBRE?", "#¡NUM!", "#VALOR!", "#NOME?", "#NÚM!"),
    *("#VALORE!", "#RIF!", "#N/B", "#DEEL/0!", "#WAARDE!", "#VERW!", "#NAAM?", "#GETAL!"),
    *(f"Err:{code}" for code in range(501, 541)),
)
MISSING_WORDS = ("", "NA", "N/A", "NaN", *SPREADSHEET_ERRORS)
INFINITE = "(?i)[+-]?inf(?:inity)?"
# What people write where they have no number. However many there are, they do not make a column text.
PLACEHOLDER = rf"[-\x{{2013}}\x{{2014}}.?*]+|#.*[!?]|(?i:n[./]?[ad]\.?|nan|null|missing)|{INFINITE}"
# A value beyond what could be measured. It is neither missing nor a level.
CENSORED = (
    rf"(?:[<>]=?|[≤≥]) ?(?:{ANY_NUMBER}|(?i:[a-z]{{2,4}}))|[LG] ?\d*[.,]\d+|"
    r"(?i:b\.?d\.?l\.?|bld|bql|blq|b?lo[dq]|mdl|tntc|traces?|(?:below|under) (?:det|lo[dq]|dl|limit).*|"
    r"(?:not |non-?|un)detect(?:ed|able)?)"
)
WITH_SYMBOL = (
    rf"(?:{ANY_NUMBER})\s?[\x{{a0}}\x{{202f}}]?[%$€£]|-?[$€£] ?(?:{ANY_NUMBER})|\((?:{ANY_NUMBER})\)"
)
WITH_UNIT = (
    rf"(?:{ANY_NUMBER})(?: [\pL°/²³]{{1,6}}|[cmkµ]?[mgl]|°C?)|"
    r"(?:\d+ days?,? )?\d+:\d\d(?::\d\d(?:\.\d+)?)?(?i: ?[ap]m)?"
)
MOST_LEVELS_WITH_UNITS = 12
MOST_LEVELS_LIKE_DATES = 36
MOST_CODES = 3  # words among measurements; more make a column of labels
AS_FACTOR = "If the column holds labels, list it under `data.factors`."


@dataclass(frozen=True)
class Typed:
    column: Column
    is_date: bool = False


class Wanted(NamedTuple):
    """What the spec asks of a column: its declared `levels`, and whether they may differ only by case."""

    levels: tuple[str, ...] = ()
    as_factor: bool = False
    any_case: bool = False


@dataclass(frozen=True)
class Reading:
    """How one column is to be read."""

    notation: Notation
    na: Sequence[str]
    wanted: Wanted

    @property
    def levels(self) -> tuple[str, ...]:
        return self.wanted.levels

    @property
    def as_factor(self) -> bool:
        return self.wanted.as_factor

    @property
    def missing_words(self) -> list[str]:
        return [word for word in (*MISSING_WORDS, *map(tidy, self.na)) if word not in self.levels]

    @property
    def missing_numbers(self) -> list[float]:
        declared = set(map(label_number, self.levels))
        words = (word if re.fullmatch(AMBIGUOUS, word) else word.replace(",", ".") for word in self.na)
        numbers = map(label_number, words)
        infinite = (float(word) for word in self.na if word.lower() in ("inf", "-inf"))
        return [*(number for number in numbers if number is not None and number not in declared), *infinite]


@dataclass(frozen=True)
class Distinct:
    """A column as its distinct cells, and each row's position among them, or -1 where it is missing."""

    cells: Cells
    codes: Index

    @classmethod
    def of(cls, cells: Cells) -> "Distinct":
        encoded = pc.dictionary_encode(cells).combine_chunks()
        return cls(encoded.dictionary, encoded.indices.fill_null(-1).to_numpy().astype(np.intp))

    def without(self, missing: Mask) -> "Distinct":
        if not missing.any():
            return self
        recoded = np.append(np.where(missing, -1, np.cumsum(~missing) - 1), -1)
        return Distinct(self.cells.filter(pa.array(~missing)), recoded[self.codes])

    def written(self) -> list[str]:
        return list(map(tidy, self.cells.to_pylist()))

    def rows_with(self, chosen: Mask) -> int:
        return int(np.count_nonzero(np.append(chosen, False)[self.codes]))

    def is_mostly(self, chosen: Mask) -> bool:
        return bool(chosen.any() and 2 * self.rows_with(chosen) > np.count_nonzero(self.codes >= 0))

    def spread(self, values: Array) -> Array:
        return np.append(values, np.nan)[self.codes]


def typed_column(cells: Cells, reading: Reading) -> Typed:
    """`cells` are text, numbers, or text in categories. A `BadCell` holds the row's position."""
    if pa.types.is_dictionary(cells.type):
        return Typed(_from_categories(cells, reading))
    if pa.types.is_floating(cells.type):
        return Typed(_from_numbers(to_floats(cells), reading))
    if not reading.as_factor and (numbers := _plain_numbers(cells, reading)) is not None:
        return Typed(_from_numbers(numbers, reading))
    distinct = Distinct.of(cells)
    distinct = Distinct(trimmed(distinct.cells), distinct.codes)
    distinct = distinct.without(_is_missing(distinct.cells, reading))
    try:
        return Typed(_factor(distinct, reading)) if reading.as_factor else _by_content(distinct, reading)
    except BadCell as bad:
        raise BadCell(np.argmax(distinct.codes == bad.position), bad.why, bad.mend, bad.option) from None


def _plain_numbers(cells: Cells, reading: Reading) -> Array | None:
    words = reading.missing_words
    probe = [cell or "" for cell in cells.slice(0, PROBED_CELLS).to_pylist()]
    filled = [cell for cell in probe if cell.strip() not in words]
    if filled and not is_number(filled[0].strip()):
        return None
    if any(cell != cell.strip() for cell in probe):
        cells = trimmed(cells)
    shown = "\n".join(map(str.strip, filled))
    is_full = len(filled) == len(probe) and not reading.na  # then most likely no cell is a missing word
    if is_full and (numbers := plain_numbers(cells, reading.notation.declared, shown)) is not None:
        return numbers
    missing = pc.is_in(cells, pa.array(words, pa.string()))
    if pc.any(missing).as_py():
        cells = pc.if_else(missing, None, cells)
    return plain_numbers(cells, reading.notation.declared, shown)


def _is_missing(cells: Cells, reading: Reading) -> Mask:
    missing = np.array(pc.is_in(cells, pa.array(reading.missing_words, pa.string())), dtype=bool)
    if reading.missing_numbers:
        positions = np.flatnonzero(matching(cells, r"[+-]?\d+(?:[.,]\d{0,2}|[.,]\d{4,}|\.000)?"))
        numbers = to_floats(pc.replace_substring(cells.take(positions), ",", "."))
        missing[positions] |= np.isin(numbers, reading.missing_numbers)
    return missing


def _from_numbers(numbers: Array, reading: Reading) -> Column:
    if reading.missing_numbers:
        numbers = np.where(np.isin(numbers, reading.missing_numbers), np.nan, numbers)
    if np.isinf(numbers).any():
        mend = "Mend the cell or, if it stands for a missing value, add it under `data.na`."
        option = ReadingOption("na", ("Inf", "-Inf"))
        raise BadCell(np.isinf(numbers).argmax(), "which is not a finite number", mend, option)
    if not reading.as_factor:
        return numbers
    distinct = Distinct.of(pa.chunked_array([pa.array(numbers, mask=np.isnan(numbers))]))
    values = to_floats(distinct.cells)
    labels = number_labels([f"{value:.0f}" for value in values.tolist()], values)
    return factor_with_levels(labels, labels, distinct.codes, reading.levels)


def _from_categories(cells: Cells, reading: Reading) -> Factor:
    """A DataFrame's categories are levels that it declares, in their order."""
    encoded = cells.unify_dictionaries().combine_chunks()
    codes = encoded.indices.cast(pa.int64()).fill_null(-1).to_numpy().astype(np.intp)
    distinct = Distinct(trimmed(encoded.dictionary), codes)
    distinct = distinct.without(_is_missing(distinct.cells, reading))
    written = distinct.written()
    return factor_with_levels(written, None, distinct.codes, reading.levels or written)


def _by_content(distinct: Distinct, reading: Reading) -> Typed:
    cells = distinct.cells
    if len(cells) and not pc.any(pc.match_substring_regex(cells, r"\d")).as_py():
        return Typed(
            factor_with_levels(
                distinct.written(), None, distinct.codes, reading.levels, reading.wanted.any_case
            )
        )
    numeric = matching(cells, ANY_NUMBER)
    _refuse_censored(cells, numeric)
    is_placeholder = numeric.any() and (numeric | matching(cells, PLACEHOLDER)).all()
    if not len(cells) or is_placeholder or distinct.is_mostly(numeric):
        numbers = read_numbers(cells, reading.notation)
        _refuse_stray(cells, np.isinf(numbers) | matching(cells, INFINITE), "which is not a finite number")
        _refuse_stray(
            cells, np.isnan(numbers) & ~numeric, "which is not a number, though the column is numeric"
        )
        _refuse_stray(cells, np.isnan(numbers), "whose decimal mark is not that of the column")
        return Typed(_from_numbers(distinct.spread(numbers), reading))
    if distinct.is_mostly(matching(cells, ANY_DATE)):
        days = read_dates(cells)
        _refuse_stray(cells, np.isnan(days), "which is not a date, though the column holds dates")
        return Typed(distinct.spread(days), is_date=True)
    _refuse_unread_dates(distinct)
    _refuse_measurements(distinct, numeric)
    _refuse_coded_measurements(distinct, numeric)
    return Typed(_factor(distinct, reading))


def _refuse_unread_dates(distinct: Distinct) -> None:
    """A few of them can serve as levels."""
    cells = distinct.cells
    if len(cells) <= MOST_LEVELS_LIKE_DATES:
        return
    dated = matching(cells, f"{LIKE_A_DATE}|{ANY_DATE}")
    if distinct.is_mostly(dated):
        unread = dated & ~matching(cells, ANY_DATE)
        mend = f"Write the dates as 2021-03-25. {AS_FACTOR}"
        raise BadCell(unread.argmax(), "which looks like a date but cannot be read as one", mend)


def _refuse_measurements(distinct: Distinct, numeric: Mask) -> None:
    is_many = len(distinct.cells) > MOST_LEVELS_WITH_UNITS
    decorated = matching(distinct.cells, f"{WITH_SYMBOL}|{WITH_UNIT}" if is_many else WITH_SYMBOL)
    if distinct.is_mostly(decorated | numeric):
        mend = f"Keep only plain numbers in the cells, and the unit in the header. {AS_FACTOR}"
        raise BadCell(decorated.argmax(), "which is a measurement but not a plain number", mend)


def _refuse_censored(cells: Cells, numeric: Mask) -> None:
    if numeric.all() or not numeric.any():
        return
    censored = matching(cells, CENSORED)
    others = ~(numeric | censored | matching(cells, PLACEHOLDER))
    if censored.any() and others.sum() <= min(MOST_CODES, int(numeric.sum())):
        mend = (
            "Leaving such rows out would bias the rest, so give each code a number: in the file, or with "
            '`ifelse(x == "BDL", 0.005, as.numeric(x))` under `data.derive`, and `x` under `data.factors`. '
            f"{AS_FACTOR}"
        )
        raise BadCell(
            censored.argmax(),
            "which is not a number, though others in the column are",
            mend,
            _as_missing(cells.filter(censored)),
        )


def _as_missing(words: Cells) -> ReadingOption | None:
    if len(words) > MOST_CODES:
        return None
    return ReadingOption("na", tuple(words.to_pylist()), bool(matching(words, PLACEHOLDER).all()))


def _refuse_coded_measurements(distinct: Distinct, numeric: Mask) -> None:
    """A few words among numbers that seldom repeat are codes. Among a few doses, they are levels."""
    count = np.count_nonzero(numeric)
    if not count or np.count_nonzero(~numeric & ~matching(distinct.cells, PLACEHOLDER)) > MOST_CODES:
        return
    has_decimals = matching(distinct.cells.filter(numeric), r".*[.,].*").any()
    seldom_repeat = count > MOST_CODES and 2 * count > distinct.rows_with(numeric)
    if count > MOST_LEVELS_WITH_UNITS or (has_decimals and seldom_repeat):
        _refuse_stray(distinct.cells, ~numeric, "which is not a number, though others in the column are")


def _refuse_stray(cells: Cells, stray: Mask, why: str) -> None:
    if stray.any():
        words = cells.filter(stray)
        option = _as_missing(words)
        mend = f"Mend the cell or, if it stands for a missing value, add it under `data.na`. {AS_FACTOR}"
        raise BadCell(stray.argmax(), why, mend, option)


def _factor(distinct: Distinct, reading: Reading) -> Factor:
    written = distinct.written()
    values = None
    with suppress(BadCell):  # ambiguous numbers and dates still serve as labels, as they are written
        if matching(distinct.cells, ANY_NUMBER).all():
            numbers = read_numbers(distinct.cells, reading.notation)
            values = number_labels(written, numbers)
        elif matching(distinct.cells, ANY_DATE).all():
            days = read_dates(distinct.cells)
            values = None if np.isnan(days).any() else iso_labels(days)
    return factor_with_levels(written, values, distinct.codes, reading.levels, reading.wanted.any_case)
