"""What the workbook library does not tell of an ods file: where cells lie, merged cells and durations."""

import datetime
import io
import re
import zipfile
from collections.abc import Iterator
from typing import NamedTuple

TAG = re.compile(rb"<table:(table|table-row|table-cell|covered-table-cell)(?=[\s/>])([^>]*)")
REPEATS = re.compile(rb"""number-(?:rows|columns)-repeated=["'](\d{1,18})""")
SPANNED_ROWS = re.compile(rb"""number-rows-spanned=["'](\d{1,18})""")
DURATION = re.compile(r"(-?)PT(\d{1,9})H(\d\d?)M(\d\d?(?:\.\d+)?)S")


class OpenCell(NamedTuple):
    """Sheets count from 0, rows and columns from 1. A cell that repeats has the place of its last copy."""

    sheet: int
    row: int
    column: int
    attributes: bytes


def open_cells(content: bytes) -> Iterator[OpenCell]:
    """The cells of `content.xml`. A row or a cell may stand for a million of its like."""
    sheet = -1
    row = column = 0
    for tag in TAG.finditer(content):
        kind, attributes = tag.groups()
        count = _repeats(attributes)
        if kind == b"table":
            sheet += 1
            row = 0
        elif kind == b"table-row":
            row += count
            column = 0
        else:
            column += count
            yield OpenCell(sheet, row, column, attributes)


def _repeats(attributes: bytes) -> int:
    return int(found[1]) if b"repeated" in attributes and (found := REPEATS.search(attributes)) else 1


def with_duration(cell: object) -> object:
    """The library leaves a duration of a day or more as the file's text, such as `PT36H00M00S`."""
    if not (isinstance(cell, str) and (found := DURATION.fullmatch(cell))):
        return cell
    hours, minutes, seconds = map(float, found.groups()[1:])
    return datetime.timedelta(hours=hours, minutes=minutes, seconds=seconds) * (-1 if found[1] else 1)


def merged_down(workbook: bytes, sheet: int) -> Iterator[tuple[int, int, int]]:
    """The column, top row and bottom row, from 0, of each cell that spans several rows."""
    with zipfile.ZipFile(io.BytesIO(workbook)) as archive:
        content = archive.read("content.xml") if "content.xml" in archive.namelist() else b""
    for cell in open_cells(content) if b"number-rows-spanned" in content else ():
        if (
            cell.sheet == sheet
            and b"value" in cell.attributes
            and (span := SPANNED_ROWS.search(cell.attributes))
        ):
            for column in range(cell.column - _repeats(cell.attributes), cell.column):
                yield column, cell.row - 1, cell.row + int(span[1]) - 2
