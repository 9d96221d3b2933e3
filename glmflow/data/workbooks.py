"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
import zlib
from collections.abc import Collection, Iterable
from functools import lru_cache
from itertools import islice
from typing import Any

import pyarrow as pa
from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    MergedCellsNotSupported,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from glmflow.data.cells import tidy
from glmflow.data.layout import SAMPLED_ROWS, header_position, named_body, refuse_skipping_past
from glmflow.data.numbers import is_number
from glmflow.data.open_document import merged_down, with_duration
from glmflow.data.sheet_rows import Body
from glmflow.data.typed_sources import cell_text, from_objects
from glmflow.data.units import unit_rows
from glmflow.data.workbook_size import check_cells, check_size
from glmflow.errors import GlmflowError, Place, ReadingOption, nearest, refusal
from glmflow.spec.data_keys import FileOptions

Rows = list[list[Any]]

DESCRIPTION = re.compile(
    r"read ?me|meta ?data|descri|notes|info|legend|about|codebook|dictionary", re.IGNORECASE
)
ENOUGH_NAMES = 2  # one may head a description's list of columns


def read_workbook(
    content: bytes, options: FileOptions, file: str, most_bytes: int, used: Collection[str]
) -> tuple[Body, str]:
    """The table, and the name to show for it, which holds the sheet if there are several.

    `used` are the columns that the spec uses, which tell its table from a description of it.
    """
    try:
        if content.startswith(b"PK"):
            check_size(content, file, most_bytes)
        workbook = Workbook(content, file)
        name = workbook.named(options.sheet) if options.sheet else workbook.table_sheet(options, used)
        rows = workbook.rows(name)
    except PasswordError:
        raise refusal("the workbook has a password.", "Save a copy without one.", Place(file)) from None
    except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError, ValueError, EOFError):
        mend = "Save it again as xlsx or CSV. If it is a zip archive, unpack it."
        raise refusal("the file cannot be read as a workbook.", mend, Place(file)) from None
    shown = f"{file} (sheet {name})" if len(workbook.names) > 1 else file
    header, below = _header_and_body(rows, options, shown)
    columns = zip(*below, strict=True) if below else [()] * len(header)
    body = pa.table([from_objects(cells, options.decimal) for cells in columns], header)
    return named_body(Body.of(body, first=len(rows) - len(below) + 1), header, shown), shown


class Workbook:
    def __init__(self, content: bytes, file: str) -> None:
        self.content = content
        self.file = file
        self._book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        self.names = self._book.sheet_names
        self.rows = lru_cache(maxsize=1)(self._rows)

    def named(self, wanted: str) -> str:
        by_spelling = {str(number): name for number, name in enumerate(self.names, 1)}
        by_spelling |= {name.strip(): name for name in self.names} | {name: name for name in self.names}
        if wanted not in by_spelling:
            similar = nearest(wanted, self.names)
            mend = f"Did you mean `{similar}`?" if similar else f"Its sheets are: {', '.join(self.names)}."
            option = ReadingOption("sheet", similar) if similar else None
            raise refusal(f"the workbook has no sheet `{wanted}`.", mend, Place(self.file), option=option)
        return by_spelling[wanted]

    def table_sheet(self, options: FileOptions, used: Collection[str]) -> str:
        """The first visible one that has two columns, and is not a description of another."""
        visible = [
            sheet.name
            for sheet in self._book.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
        ]
        enough = min(ENOUGH_NAMES, len(used)) or 1
        scores = {}
        for name in visible:
            if any(sum(cell != "" for cell in row) > 1 for row in self.rows(name)):
                scores[name] = self._score(name, options, used)
                if scores[name] >= enough:
                    return name
        return (
            max(scores, key=scores.__getitem__) if scores else self.named((visible or self.names or [""])[0])
        )

    def _score(self, name: str, options: FileOptions, used: Collection[str]) -> int:
        """How many of the columns `used` it has or, with none to go by, 1 if it looks like data."""
        try:
            header, below = _header_and_body(self.rows(name), options, self.file)
        except GlmflowError:
            return 0
        if used:
            return len({tidy(cell).casefold() for cell in header} & {column.casefold() for column in used})
        has_numbers = [any(map(is_number, row)) for row in _sample(below).values()]
        return int(2 * sum(has_numbers) > len(has_numbers) and not DESCRIPTION.search(name))

    def _rows(self, name: str) -> Rows:
        """The sheet from its cell A1. A cell that is merged down several rows stands in each of them."""
        try:
            sheet = self._book.get_sheet_by_name(name, load_merged_cells=True)
            ranges = sheet.merged_cell_ranges
        except MergedCellsNotSupported:
            sheet = self._book.get_sheet_by_name(name, load_merged_cells=False)
            ranges = None
        if sheet.end:
            check_cells((sheet.end[0] + 1) * (sheet.end[1] + 1), self.file)
        rows: Rows = sheet.to_python(skip_empty_area=False)
        merged: Iterable[tuple[int, int, int]] = ((left, top, end) for (top, left), (end, _) in ranges or ())
        if ranges is None and self.content.startswith(b"PK"):
            merged = merged_down(self.content, self.names.index(name))
            rows = [list(map(with_duration, row)) for row in rows]
        for column, top, bottom in merged:
            if top < len(rows) and column < len(rows[top]):
                for row in rows[top + 1 : bottom + 1]:
                    row[column] = rows[top][column]
        return rows


def _header_and_body(rows: Rows, options: FileOptions, file: str) -> tuple[list[str], Rows]:
    refuse_skipping_past(options.skip_rows, len(rows), file)
    if skipped := set(options.skip_rows):
        rows = [[""] * len(row) if number in skipped else row for number, row in enumerate(rows, 1)]
    start = _header_row(rows, options.header_row, file)
    header = list(map(cell_text, rows[start - 1]))
    sample = _sample(rows[start:])
    if units := unit_rows(header, list(sample.values())):
        start += list(sample)[units - 1]
    return header, rows[start:]


def _sample(rows: Rows) -> dict[int, list[str]]:
    """The first rows that are not blank, as text, by their numbers from 1."""
    texts = ((number, list(map(cell_text, row))) for number, row in enumerate(rows, 1))
    return dict(islice(((number, row) for number, row in texts if "".join(row).strip()), SAMPLED_ROWS))


def _header_row(rows: Rows, given: int | None, file: str) -> int:
    if given:
        if given > len(rows):
            raise refusal(f"`header_row` is {given}, past the sheet's last row.", "", Place(file))
        return given
    sample = _sample(rows)
    if not sample:
        raise refusal("the sheet is empty.", "Name another under `data.sheet`.", Place(file))
    return list(sample)[header_position(list(sample.values()), list(sample), file)]
