"""The rows behind a figure's points: their names, and the list of the extreme ones."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.data.sheet_rows import SheetFile, SheetRows
from glmflow.language.factors import iso_labels
from glmflow.number_text import number_label
from glmflow.report import numbers
from glmflow.report.arrays import ColumnArrays
from glmflow.report.figures.lettering import clean
from glmflow.results.files import FileRead
from glmflow.results.summary import Summary

MOST_LISTED = 10
MOST_COLUMNS = 6
MOST_IDS = 500  # in a figure of more rows only the extreme ones keep theirs, or the page would double in size
LONGEST_VALUE = 10  # characters of a number that is given in full


@dataclass(frozen=True, eq=False)
class DrawnRows(ColumnArrays, frame="drawn_rows"):
    row: Index
    column: np.ndarray
    number: Array
    text: np.ndarray
    is_date: np.ndarray
    is_response: np.ndarray

    def cells(self) -> list[str]:
        """Empty where a value is missing."""
        lines = zip(self.text.tolist(), self.number.tolist(), self.is_date.tolist(), strict=True)
        return [text if isinstance(text, str) else _value(number, is_date) for text, number, is_date in lines]


@dataclass(frozen=True)
class ExtremeRows:
    """The first of `total`. `numbers` are those of `row_number()`, and `values` are by column."""

    total: int
    sheet_rows: list[str]
    numbers: list[int]
    renumbered: bool
    values: dict[str, list[str]]


class RowNames:
    """Its methods take the numbers that `row_number()` gives."""

    def __init__(self, summary: Summary, id_column: str | None) -> None:
        self._summary = summary
        self._id_column = id_column

    @cached_property
    def sheet(self) -> SheetRows:
        files = FileRead.from_frame(self._summary.details[FileRead.frame])
        own = (file for file in files if file.key == "data")
        return SheetRows([SheetFile(file.file, file.rows, json.loads(file.shifts)) for file in own])

    @cached_property
    def _drawn(self) -> DrawnRows:
        return DrawnRows.read(self._summary)

    @cached_property
    def _ids(self) -> dict[int, str]:
        if self._id_column is None:
            return {}
        own = self._drawn.where(self._drawn.column == self._id_column)
        ids = zip(own.row.tolist(), own.text.tolist(), own.number.tolist(), own.cells(), strict=True)
        # A long number is a code here, and keeps all its digits.
        return {
            row: number_label(number) if abs(number) >= 1e7 and not isinstance(text, str) else cell
            for row, text, number, cell in ids
            if cell
        }

    def label(self, row: int) -> str:
        """For a point: its `data.id`, or else its number in the spreadsheet."""
        return clean(self._id_of(row) or f"row {self.sheet.numbers([row])[0]}")

    def name(self, row: int) -> str:
        """For a sentence."""
        return self._id_of(row) or self.sheet.name(row)

    def _id_of(self, row: int) -> str:
        """A bare number would be taken for a row's."""
        own = self._ids.get(row, "")
        return f"id {own}" if own.isdigit() else own

    def tokens(self, rows: Index) -> list[str]:
        """For the script: the spreadsheet's number, then a colon and the file's position. 0 is no row."""
        files, own = self.sheet.locate(np.maximum(rows, 1))
        pairs = zip(np.where(rows > 0, own, 0).tolist(), files.tolist(), strict=True)
        return [f"{number}:{file}" if file and number else str(number) for number, file in pairs]

    def key(self, rows: Index, extremes: Sequence[int]) -> dict[str, object]:
        """What the script needs to turn the tokens of these rows into names."""
        wanted = rows.tolist() if len(rows) <= MOST_IDS else extremes
        named = np.array([row for row in wanted if row in self._ids], np.intp)
        return {
            "word": "Spreadsheet row" if self.sheet.differs else "Row",
            "files": self.sheet.file_names if len(self.sheet.files) > 1 else [],
            "ids": dict(zip(self.tokens(named), map(self._ids.get, named.tolist()), strict=True)),
        }

    def extremes(self, rows: Sequence[int], variables: Sequence[str]) -> ExtremeRows:
        """With their id and response, then the figure's own `variables`, and then any others."""
        shown = list(rows[:MOST_LISTED])
        own = self._drawn.where(np.isin(self._drawn.row, shown))
        cells = dict(zip(zip(own.column.tolist(), own.row.tolist(), strict=True), own.cells(), strict=True))
        stored = dict(zip(own.column.tolist(), own.is_response.tolist(), strict=True))
        order = sorted(
            stored, key=lambda name: (name != self._id_column, not stored[name], name not in variables)
        )
        values = {
            name: [cells.get((name, row)) or numbers.DASH for row in shown] for name in order[:MOST_COLUMNS]
        }
        return ExtremeRows(len(rows), self.sheet.numbers(shown), shown, self.sheet.differs, values)


def _value(number: float, is_date: bool) -> str:
    if np.isnan(number):
        return ""
    if is_date:
        return iso_labels(np.array([number]))[0]
    text = number_label(number)
    return text.replace("-", numbers.MINUS) if len(text) <= LONGEST_VALUE else numbers.significant(number, 5)
