"""Excel and OpenDocument workbooks."""

import io
import zipfile
import zlib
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

from glmflow.data.layout import SAMPLED_ROWS, header_position, named_body
from glmflow.data.typed_sources import cell_text, from_objects
from glmflow.data.workbook_size import check_cells, check_size
from glmflow.errors import Place, nearest, refusal
from glmflow.spec.schema import Data


def read_workbook(content: bytes, options: Data, file: str, most_bytes: int) -> tuple[pa.Table, str]:
    """The table, and the name to show for it, which holds the sheet if there are several."""
    try:
        if content.startswith(b"PK"):
            check_size(content, file, most_bytes)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        name, rows = _chosen_sheet(workbook, options.sheet, file)
    except PasswordError:
        raise refusal("the workbook has a password.", "Save a copy without one.", Place(file)) from None
    except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError, ValueError, EOFError):
        mend = "Save it again as xlsx or CSV. If it is a zip archive, unpack it."
        raise refusal("the file cannot be read as a workbook.", mend, Place(file)) from None
    shown = f"{file} (sheet {name})" if len(workbook.sheet_names) > 1 else file
    position = _header_position(rows, options.header_row, shown)
    header = list(map(cell_text, rows[position]))
    columns = zip(*rows[position + 1 :], strict=True) if rows[position + 1 :] else [()] * len(header)
    body = pa.table([from_objects(cells, options.decimal) for cells in columns], header)
    return named_body(body, header, shown), shown


def _chosen_sheet(workbook: CalamineWorkbook, wanted: str | None, file: str) -> tuple[str, list[list[Any]]]:
    names = workbook.sheet_names
    if wanted is None:
        visible = [
            sheet.name
            for sheet in workbook.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
        ]
        for name in visible:  # a cover sheet of notes has one column
            rows = _rows(workbook, name, file)
            if any(sum(cell != "" for cell in row) > 1 for row in rows):
                return name, rows
        wanted = (visible or names or [""])[0]
    by_spelling = {str(number): name for number, name in enumerate(names, 1)}
    by_spelling |= {name.strip(): name for name in names} | {name: name for name in names}
    if wanted not in by_spelling:
        similar = nearest(wanted, names)
        mend = f"Did you mean `{similar}`?" if similar else f"Its sheets are: {', '.join(names)}."
        raise refusal(f"the workbook has no sheet `{wanted}`.", mend, Place(file))
    return by_spelling[wanted], _rows(workbook, by_spelling[wanted], file)


def _rows(workbook: CalamineWorkbook, name: str, file: str) -> list[list[Any]]:
    """The sheet from its cell A1. A cell that is merged down several rows stands in each of them."""
    try:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges or []
    except MergedCellsNotSupported:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        merged = []
    if sheet.end:
        check_cells((sheet.end[0] + 1) * (sheet.end[1] + 1), file)
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, right) in merged:
        if left == right and top < len(rows) and left < len(rows[top]):
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    return rows


def _header_position(rows: list[list[Any]], header_row: int | None, file: str) -> int:
    if header_row:
        if header_row > len(rows):
            raise refusal(f"`header_row` is {header_row}, past the sheet's last row.", "", Place(file))
        return header_row - 1
    texts = ((position, list(map(cell_text, row))) for position, row in enumerate(rows))
    sample = dict(islice(((position, row) for position, row in texts if "".join(row).strip()), SAMPLED_ROWS))
    if not sample:
        raise refusal("the sheet is empty.", "Name another under `data.sheet`.", Place(file))
    return list(sample)[header_position(list(sample.values()), file)]
