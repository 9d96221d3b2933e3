"""Telling which cells of two files are the same key. It runs in Arrow, since there may be millions."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from glmflow.arrays import Array, Index, Mask
from glmflow.data.cells import BadCell, Cells, matching, tidy, to_floats, trimmed
from glmflow.data.columns import Distinct
from glmflow.data.dates import ANY_DATE, read_dates
from glmflow.data.levels import EXACT_BELOW, folded_label
from glmflow.data.numbers import PROBED_CELLS
from glmflow.language.factors import iso_labels

# An exponent needs its sign, since `12E3` is more often a plot than a number. Longer codes would lose digits.
NUMERIC_KEY = r"[+-]?\d{1,15}(?:\.\d*|,\d{1,2}|,\d{4,})?(?:[eE][+-]\d\d?)?"

PLAIN_WHOLE = r"[1-9]\d{0,8}"  # which Arrow would spell the same


@dataclass(frozen=True)
class KeyCodes:
    """One key column of both files, as positions among `labels`, or -1 where a cell is missing."""

    ours: Index
    theirs: Index
    labels: Cells

    def lookalikes(self) -> tuple[int, int] | None:
        """Two labels that differ only in case, spacing or a full stop. The joined file has the second."""
        labels = self.labels
        if not pa.types.is_string(labels.type):
            return None
        lower = pc.utf8_lower(labels)
        is_theirs = np.zeros(len(labels) + 1, dtype=bool)
        is_theirs[-1] = True  # a missing key
        is_theirs[self.theirs] = True
        if not is_theirs[self.ours].all():  # rows would be lost, so it is worth a closer look
            lower = _respelt(lower, matching(lower, r".*(?:[^ -~].*|  .*|\.)"), folded_label)
        elif lower.equals(labels) or pc.utf8_upper(labels).equals(labels):
            return None
        folded = Distinct.of(pa.chunked_array([lower])).codes
        held = self.theirs[self.theirs >= 0]
        shared = held[np.bincount(folded)[folded[held]] > 1]
        if not len(shared):
            return None
        twins = np.flatnonzero(folded == folded[shared[0]])
        return int(twins[twins != shared[0]][0]), int(shared[0])


def key_codes(ours: Cells, theirs: Cells, missing_words: Sequence[str]) -> KeyCodes:
    """Keys match by value: 7 with `7` and `07`, and a date with the same day in another notation."""
    sides = [_numbers(cells) for cells in (ours, theirs)]
    if all(side is not None for side in sides):
        distinct = Distinct.of(_together(sides))
    else:
        sides = [trimmed(cells.cast(pa.string())) for cells in (ours, theirs)]
        distinct = Distinct.of(_together(sides))
        if _holds_dates(sides) and not _is_one_notation(distinct.cells):
            distinct = Distinct.of(_together(_with_iso_dates(sides)))
        distinct = _by_value(distinct)
    missing = pc.is_in(distinct.cells, _of_type(missing_words, distinct.cells.type))
    distinct = distinct.without(missing.to_numpy(zero_copy_only=False))
    return KeyCodes(distinct.codes[: len(ours)], distinct.codes[len(ours) :], distinct.cells)


def _together(sides: Sequence[Cells]) -> Cells:
    return pa.chunked_array([chunk for side in sides for chunk in side.chunks], sides[0].type)


def _of_type(words: Sequence[str], kind: pa.DataType) -> Cells:
    cells = pa.array(words, pa.string())
    return cells if pa.types.is_string(kind) else cells.filter(matching(cells, r"-?\d+(?:\.\d+)?")).cast(kind)


def _numbers(cells: Cells) -> Cells | None:
    """The quick way, for a column of numbers or of whole numbers as text."""
    if pa.types.is_floating(cells.type):
        return cells
    if not pa.types.is_string(cells.type) or not pc.all(pc.ascii_is_decimal(cells)).as_py():
        return None
    numbers = cells.cast(pa.float64())
    return numbers if pc.max(numbers).as_py() < EXACT_BELOW else None


def _by_value(distinct: Distinct) -> Distinct:
    """With one spelling for each number, and for text that may be typed in several ways."""
    cells = distinct.cells
    is_numeric = matching(cells, NUMERIC_KEY)
    if is_numeric.any():
        is_numeric &= ~matching(cells, PLAIN_WHOLE)
    is_odd = ~pc.ascii_is_printable(cells).to_numpy(zero_copy_only=False)
    if is_numeric.any():
        numbers = to_floats(pc.replace_substring(cells.filter(is_numeric), ",", "."))
        cells = pc.replace_with_mask(cells, pa.array(is_numeric), pa.array(numbers).cast(pa.string()))
    cells = _respelt(cells, is_odd, tidy)
    if cells.equals(distinct.cells):
        return distinct
    merged = Distinct.of(pa.chunked_array([cells]))
    return Distinct(merged.cells, np.append(merged.codes, -1)[distinct.codes])


def _respelt(cells: Cells, chosen: Mask, respell: Callable[[str], str]) -> Cells:
    if not chosen.any():
        return cells
    texts = pa.array(map(respell, cells.filter(chosen).to_pylist()), pa.string())
    return pc.replace_with_mask(cells, pa.array(chosen), texts)


def _holds_dates(sides: list[Cells]) -> bool:
    return all(matching(side.slice(0, PROBED_CELLS), ANY_DATE).any() for side in sides)


def _is_one_notation(cells: Cells) -> bool:
    """Whether all have their digits in the same places, year first, so that equal dates are equal text."""
    first = cells[0].as_py()
    shape = re.sub(r"\d", r"\\d", first)
    return bool(re.fullmatch(r"\d{4}-\d\d-\d\d[ T\d:Z]*", first) and matching(cells, shape).all())


def _with_iso_dates(sides: list[Cells]) -> list[Cells]:
    """A file that does not settle the order of day and month takes the other's, or else both stay text."""
    distinct = [Distinct.of(side) for side in sides]
    with suppress(BadCell):
        days = [_days(own.cells, other.cells) for own, other in zip(distinct, distinct[::-1], strict=True)]
        return [_dated(own, numbers) for own, numbers in zip(distinct, days, strict=True)]
    return sides


def _days(own: Cells, other: Cells) -> Array:
    try:
        return read_dates(own)
    except BadCell:
        return read_dates(pa.concat_arrays([own, other]))[: len(own)]


def _dated(distinct: Distinct, days: Array) -> Cells:
    is_date = ~np.isnan(days)
    labels = [label.removesuffix(" 00:00:00") for label in iso_labels(days[is_date])]
    cells = pc.replace_with_mask(distinct.cells, pa.array(is_date), pa.array(labels, pa.string()))
    return pa.chunked_array([cells.take(pa.array(distinct.codes, mask=distinct.codes < 0))])
