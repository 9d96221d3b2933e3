"""The size of a workbook, found before it is read.

A sheet is read as a full rectangle, so one cell in a far corner would take all the memory.
"""

import io
import re
import zipfile

from glmflow.data.open_document import open_cells
from glmflow.errors import Place, refusal

MOST_CELLS = 20_000_000
MEND = "Save the table as CSV, or delete the sheets and far-off cells that are not part of it."
FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d{1,9})"[^>]*(?<!/)>')


def check_size(content: bytes, file: str, most_bytes: int) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > most_bytes:
            cause = f"unpacked, the workbook passes the limit of {most_bytes // 10**6} MB."
            raise refusal(cause, MEND, Place(file))
        for member in archive.namelist():
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", member):
                check_cells(_excel_cells(archive.read(member)), file)
            elif member == "content.xml":
                check_cells(_open_document_cells(archive.read(member)), file)


def check_cells(cells: int, file: str) -> None:
    if cells > MOST_CELLS:
        raise refusal(f"the workbook spans more than the limit of {MOST_CELLS:,} cells.", MEND, Place(file))


def _excel_cells(sheet: bytes) -> int:
    """At least the cells spanned, and exact past the limit. The size that a sheet states may be stale."""
    height = max(map(int, re.findall(rb'row r="(\d{1,9})', sheet)), default=MOST_CELLS)
    far_columns = {cell[1] for cell in re.finditer(rb' r="([A-Z]{2,3})', sheet)}
    if (cells := height * max(map(_column_number, far_columns), default=26)) <= MOST_CELLS:
        return cells
    letters = set()  # cells that are only formatted are not read
    height = 0
    for cell in FILLED_CELL.finditer(sheet):
        letters.add(cell[1])
        height = max(height, int(cell[2]))
    return max(map(_column_number, letters), default=0) * height


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def _open_document_cells(content: bytes) -> int:
    """Of all sheets, which are read together."""
    extents: dict[int, tuple[int, int]] = {}
    for cell in open_cells(content):
        if b"value" in cell.attributes:
            extents[cell.sheet] = cell.row, max(cell.column, extents.get(cell.sheet, (0, 0))[1])
    return sum(height * width for height, width in extents.values())
