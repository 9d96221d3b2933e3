"""Finding the table in a grid of cells: its header below any titles, and its rows above any notes."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from glmflow.data.cells import quoted, tidy, trimmed
from glmflow.data.columns import MISSING_WORDS
from glmflow.data.numbers import is_number
from glmflow.data.sheet_rows import Body
from glmflow.data.units import is_units_above
from glmflow.errors import Place, ReadingOption, refusal

SAMPLED_ROWS = 100
MOST_NOTES = 30
ROW_NAMES = "row.names"  # as in R's `merge`
SUMMARY = re.compile(r"(grand |sub-?)?totals?:?|(sum|mean|average):?", re.IGNORECASE)


def header_position(rows: Sequence[Sequence[str]], lines: Sequence[int], file: str) -> int:
    """Among a file's first rows, none blank, the first to name at least half of the columns."""
    filled = [{i for i, cell in enumerate(row) if cell.strip()} for row in rows]
    lower_half = filled[len(filled) // 2 :]
    used = set().union(*lower_half)
    # R and pandas leave the first column, of row names, without a name.
    counts = [len(cells | (used & {0})) for cells in filled]
    least = max(min(2, len(used)), min(len(used), max(counts)) / 2)
    chosen = None
    for position, row in enumerate(rows):
        is_comment = row[0].startswith("#") and counts[position] != len(used)
        if is_comment or counts[position] < least:
            continue
        if chosen is None:
            chosen = position
        elif counts[position] > counts[chosen] and _heads_values(row, rows[position + 1 : position + 4]):
            chosen = position  # the row above was a title with commas, or a heading over several columns
        if counts[chosen] >= len(used) or position > chosen + MOST_NOTES or _is_data(row, len(used)):
            break
    chosen = chosen or 0
    below = rows[chosen + 1 : chosen + 5]
    if below and is_units_above(rows[chosen], below[0]) and _names_numbers(below[0], below[1:]):
        chosen += 1
    names = [cell.strip() for cell in rows[chosen] if cell.strip()]
    if all(map(is_number, names)):
        mend = "Add a row that names the columns or, if these are their names, set `data.header_row`."
        cause = "the first row holds only numbers, so the columns have no names."
        raise refusal(cause, mend, Place(file), option=ReadingOption("header_row", lines[chosen]))
    return chosen


def _names_numbers(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether it has no value, and a word above a number."""
    return not _value_count(row) and any(
        name.strip() not in MISSING_WORDS and is_number(cell.strip())
        for other in below
        for name, cell in zip(row, other, strict=False)
    )


def refuse_skipping_past(skip_rows: Sequence[int], last: int, file: str) -> None:
    if max(skip_rows, default=0) > last:
        cause = f"`skip_rows` names {max(skip_rows):,}, but the last is {last:,}."
        raise refusal(cause, "Count the lines of the file, or the rows of the sheet, from 1.", Place(file))


def _value_count(row: Sequence[str]) -> int:
    return sum(cell == "NA" or is_number(cell) for cell in map(str.strip, row))


def _is_data(row: Sequence[str], width: int) -> bool:
    return 2 * _value_count(row) > width


def _heads_values(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    return not _value_count(row) and bool(below) and all(map(_value_count, below))


def named_body(below: Body, header: Sequence[str], file: str) -> Body:
    """The rows under the header, without blank rows, closing notes and unnamed columns.

    An unnamed first column is kept, as `ROW_NAMES`.
    """
    body, sheet_rows = _without_blank_rows(below)
    body = _without_notes(body)
    _refuse_summary_row(body, file)
    names = list(map(tidy, header[: body.num_columns]))
    named = [position for position, name in enumerate(names) if name]
    if not named:
        raise refusal("the header row is empty.", "Check `data.header_row`.", Place(file))
    if not names[0] and ROW_NAMES not in names:
        names[0] = ROW_NAMES
        named.insert(0, 0)
    body = body.select(named).rename_columns([names[position] for position in named])
    return Body(body, sheet_rows[: body.num_rows])


def _without_blank_rows(below: Body) -> Body:
    body = below.cells
    blank = np.arange(body.num_rows)
    for column in body.columns:
        cells = column if len(blank) == body.num_rows else column.take(blank)
        is_empty = pc.equal(trimmed(cells), "") if pa.types.is_string(cells.type) else cells.is_null()
        blank = blank[is_empty.fill_null(True).to_numpy(zero_copy_only=False)]
        if not len(blank):
            return below
    keep = np.ones(body.num_rows, dtype=bool)
    keep[blank] = False
    return Body(body.filter(keep), below.sheet_rows[keep])


def is_note(row: Sequence[object]) -> bool:
    """Whether a row holds nothing but a sentence or comment, in its first filled cell."""
    cells = [str(cell).strip() for cell in row if cell is not None and str(cell).strip()]
    return len(cells) == 1 and bool(re.match(r"#|```|[^\W\d].*(:|\s\S+\s)", cells[0]))


def _without_notes(body: pa.Table) -> pa.Table:
    if body.num_columns < 2:
        return body
    end = body.num_rows
    least = max(1, body.num_rows - MOST_NOTES)
    while end > least and is_note([cells[end - 1].as_py() for cells in body.columns]):
        end -= 1
    return body.slice(0, end)


def _refuse_summary_row(body: pa.Table, file: str) -> None:
    end = body.num_rows
    if body.num_columns < 2 or end < 2:
        return
    for cells in body.columns[:2]:
        last = cells[end - 1].as_py()
        is_summary = isinstance(last, str) and SUMMARY.fullmatch(last.strip())
        if is_summary and pc.index(cells, last).as_py() == end - 1:  # a label that recurs is a level
            raise refusal(
                f"the last row starts with {quoted(last)}, so it sums up the others and is no observation.",
                "Delete it, or list its line under `data.skip_rows`. If it is data, change that cell.",
                Place(file, row=end),
            )
