"""Text files: choosing the delimiter, and cutting lines into cells without ever shifting one."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from glmflow.arrays import Index
from glmflow.data.layout import SAMPLED_ROWS, header_position, is_note, named_body, refuse_skipping_past
from glmflow.data.numbers import is_number
from glmflow.data.sheet_rows import Body
from glmflow.data.units import unit_rows
from glmflow.errors import GlmflowError, Place, ReadingOption, refusal
from glmflow.spec.data_keys import FileOptions

DELIMITERS = "\t;|,"  # a tie goes to the one that is least likely inside a cell
DELIMITER_WORDS = {"\t": "tabs", ";": "semicolons", ",": "commas", " ": "spaces"}
LINE = re.compile(rb"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]+")
QUOTED_CELL = re.compile(r'(?<![^\s,;|])"(?:[^"]|"")*+"')
EXCEL_HINT = re.compile(rb'"?sep=([\t !#-~])"?[\r\n]')
SPACE_PADDING = (b"  ", b"\t", b"\n ", b"\r ", b" \n", b" \r")
BLOCK_BYTES_A_COLUMN = 1 << 14  # small blocks stay in the processor's cache
BATCH_CELLS = 100_000  # held as Python strings at one time
LONGEST_LINE = 1_000_000


class TextRecord(NamedTuple):
    line: int
    cells: list[str]
    end: int  # where the next record starts in the text
    is_one_line: bool
    sheet_row: int  # its line, less the line breaks in the cells above


def read_delimited(text: bytes, options: FileOptions, file: str) -> tuple[Body, str]:
    """The table in UTF-8 `text`, with every cell as text, and its delimiter."""
    text = text.removesuffix(b"\x1a")  # old Windows programs end a file so
    _refuse_long_lines(text, file)
    text = _with_lines_emptied(text, options.skip_rows, file)
    header_row = options.header_row
    hint = EXCEL_HINT.match(text)
    first_line = header_row or (2 if hint else 1)
    start = _start_of(first_line, text)
    delimiter = options.delimiter or (hint[1].decode() if hint else _steadiest_delimiter(text, start))
    source = DelimitedText(text, delimiter, file)
    sample = list(islice(source.records(start, first_line), SAMPLED_ROWS))
    if header_row and (not sample or sample[0].line != header_row):
        raise refusal(
            "`header_row` names this line, but it is blank or past the end.", "", Place(file, header_row)
        )
    if not sample:
        raise refusal("the file is empty.", "It needs a header, and rows under it.", Place(file))
    rows = [record.cells for record in sample]
    position = 0 if header_row else header_position(rows, [record.line for record in sample], file)
    header, *below = sample[position:]
    if units := unit_rows(header.cells, rows[position + 1 :]):
        lines = range(below[0].line, below[units].line)
        source = DelimitedText(_with_lines_emptied(text, lines, file), delimiter, file)
    return source.table(header, below[units:]), delimiter


def _with_lines_emptied(text: bytes, lines: Sequence[int], file: str) -> bytes:
    """Their line ends stay, so that the other lines keep their numbers."""
    if not lines:
        return text
    wanted = set(lines)
    kept = []
    start = number = 0
    for number, line in enumerate(islice(LINE.finditer(text), min(max(lines), len(text))), 1):
        if number in wanted:
            kept.append(text[start : line.start()])
            start = line.start() + len(line[0].rstrip(b"\r\n"))
    refuse_skipping_past(lines, number, file)
    return b"".join([*kept, text[start:]])


def _start_of(line: int, text: bytes) -> int:
    return sum(len(above[0]) for above in islice(LINE.finditer(text), line - 1))


def _refuse_long_lines(text: bytes, file: str) -> None:
    """A file of one endless line would be cut into millions of columns."""
    start = 0
    while (end := start + LONGEST_LINE + 1) <= len(text):
        last = text.rfind(b"\n", start, end)
        last = text.rfind(b"\r", start, end) if last < 0 else last
        if last < 0:
            cause = f"this line passes the limit of {LONGEST_LINE:,} bytes."
            place = Place(file, text.count(b"\n", 0, start) + 1)
            raise refusal(cause, "Check that the file is a table, with a line for each row.", place)
        start = last + 1


def _steadiest_delimiter(text: bytes, start: int) -> str:
    head = "".join(line[0].decode() for line in islice(LINE.finditer(text, start), SAMPLED_ROWS))
    lines = [line for line in QUOTED_CELL.sub("x", head).splitlines() if line.strip()]
    lines = [line for line in lines if not line.startswith("#")] or lines
    scores = {}
    for delimiter in DELIMITERS:
        counts = Counter(line.count(delimiter) for line in lines if delimiter in line)
        only_decimals = delimiter == "," and not re.search(r"(?<!\d),|,(?!\d)", "\n".join(lines))
        if counts and not only_decimals:
            scores[delimiter] = counts.total() + max(counts.values())
    best = max(scores, key=scores.__getitem__, default=None)
    if best and scores[best] >= len(lines):
        return best
    widths = Counter(len(line.split()) for line in lines)
    spaced = max((count for width, count in widths.items() if width > 1), default=0)
    if 2 * spaced >= len(lines) > 0 and len(lines[0].split()) > 1:
        return " "
    return best or "\t"


def _is_comment(cells: list[str], needed: int) -> bool:
    """Of a row that is not as wide as the header. A long one, or one with empty cells, may be plot `#12`."""
    if len(cells) < needed:
        return cells[0].startswith("#")
    return cells[0].partition(" ")[0] == "#" and bool(cells[-1].strip())


def _above_notes(records: Iterator[TextRecord]) -> Iterator[TextRecord]:
    held: list[TextRecord] = []
    for record in records:
        held.append(record)
        cells = record.cells
        if (len(cells) > 1 and cells[0].strip() and cells[1].strip()) or not is_note(cells):
            yield from held
            held.clear()


class DelimitedText:
    def __init__(self, text: bytes, delimiter: str, file: str) -> None:
        self.text = text
        self.delimiter = delimiter
        self.file = file

    def records(self, start: int, first_line: int) -> Iterator[TextRecord]:
        """The rows that are not blank, from a position in the text."""
        end = start

        def lines() -> Iterator[str]:
            nonlocal end
            for found in LINE.finditer(self.text, start):
                end = found.end()
                line = found[0].decode()
                yield line.replace("\t", " ").strip() + "\n" if self.delimiter == " " else line

        reader = csv.reader(lines(), delimiter=self.delimiter, skipinitialspace=True)
        line = first_line
        try:
            for sheet_row, cells in enumerate(reader, first_line):
                following = first_line + reader.line_num
                if any(map(str.strip, cells)):
                    yield TextRecord(line, cells, end, following == line + 1, sheet_row)
                line = following
        except csv.Error:
            if self.text.find(b'"', 0, end) < 0:
                cause = f"a cell passes the limit of {csv.field_size_limit():,} characters."
                raise refusal(cause, "Check that the file is a table.", Place(self.file, line)) from None
            raise self.unclosed_quote(line) from None

    def table(self, header: TextRecord, sample: list[TextRecord]) -> Body:
        names = ["", *header.cells] if self.has_row_names(header, sample) else header.cells
        cells = self.even_body(header, len(names))
        if cells is None:
            return named_body(self.uneven_body(header, names), names, self.file)
        return named_body(Body(cells, self.even_sheet_rows(header, cells.num_rows)), names, self.file)

    def has_row_names(self, header: TextRecord, sample: list[TextRecord]) -> bool:
        """R's `write.table` starts every row but the header with the row's name."""
        rows = [record.cells for record in sample]
        if not rows or any(len(row) != len(header.cells) + 1 for row in rows):
            return False
        # With commas, the extra cell may as well be half of a number with a decimal comma.
        is_plausible = self.delimiter != "," or self.text.startswith(b'"', header.end)
        return (
            is_plausible
            and any(row[-1].strip() for row in rows)
            and len({row[0] for row in rows}) == len(rows)
        )

    def even_body(self, header: TextRecord, width: int) -> pa.Table | None:
        """The quick way, for rows of one width with one line each; else None."""
        content = self.text
        start = header.end
        has_quotes = content.find(b'"', start) >= 0
        # Arrow takes neither a run of spaces for one delimiter, nor a quote behind padding for a quote.
        traps = SPACE_PADDING if self.delimiter == " " else (b' "',) if has_quotes else ()
        if any(content.find(trap, start - 1) >= 0 for trap in traps):
            return None
        columns = list(map(str, range(width)))
        block = BLOCK_BYTES_A_COLUMN * min(max(width, 16), 1024)
        try:
            body = pyarrow.csv.read_csv(
                pa.BufferReader(memoryview(content)[start:]),
                pyarrow.csv.ReadOptions(column_names=columns, use_threads=False, block_size=block),
                pyarrow.csv.ParseOptions(delimiter=self.delimiter, newlines_in_values=has_quotes),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(columns, pa.string()), check_utf8=False
                ),
            )
        except pa.ArrowInvalid:
            return None
        ending = "\n" if b"\n" in content else "\r"
        is_line_each = not has_quotes or content.count(ending.encode(), start, -1) < body.num_rows
        if is_line_each or not any(
            pc.any(pc.match_substring(cells, ending)).as_py() for cells in body.columns
        ):
            return body
        return None

    def even_sheet_rows(self, header: TextRecord, count: int) -> Index:
        """Of the `count` rows of an even body, from which Arrow has dropped the empty lines."""
        tail = self.text[-SAMPLED_ROWS:]
        end = len(self.text) - len(tail) + len(tail.rstrip(b"\r\n"))
        ending = self.text[header.end - 1 : header.end]
        if self.text.count(ending, header.end, end) == count - 1:
            return header.sheet_row + 1 + np.arange(count)
        lines = self.text[header.end :].splitlines()
        return header.sheet_row + 1 + np.flatnonzero(list(map(len, lines)))[:count]

    def uneven_body(self, header: TextRecord, names: list[str]) -> Body:
        records = self.even_rows(header, names)
        sheet_rows: list[int] = []
        width = len(names)
        columns = list(map(str, range(width)))
        batches = [pa.table([pa.array([], pa.string())] * width, columns)]
        while batch := dict(islice(records, max(100, BATCH_CELLS // width))):
            sheet_rows += batch
            cells = list(chain.from_iterable(batch.values()))
            flat = pa.array(cells, pa.string())
            firsts = np.arange(0, len(cells), width)
            batches.append(pa.table([flat.take(firsts + place) for place in range(width)], columns))
        return Body(pa.concat_tables(batches), np.array(sheet_rows, np.intp) + header.sheet_row - header.line)

    def even_rows(self, header: TextRecord, names: list[str]) -> Iterator[tuple[int, list[str]]]:
        """Each row's number, and a cell for every name. Refuses a row whose cells may have shifted."""
        width = len(names)
        needed = max((position + 1 for position, name in enumerate(names) if name.strip()), default=0)

        @cache
        def ends_in_numbers() -> bool:
            last = (row.cells[needed - 1].strip() for row in self.below(header) if len(row.cells) >= needed)
            filled = list(islice(filter(None, last), SAMPLED_ROWS))
            return 2 * sum(is_number(cell) or cell == "NA" for cell in filled) > len(filled)

        for record in _above_notes(self.below(header)) if needed > 1 else self.below(header):
            cells = record.cells
            if not record.is_one_line:
                self.check_quotes(record, width)
            if len(cells) == width:
                yield record.sheet_row, cells
            elif not _is_comment(cells, needed):
                # A row may leave out closing remarks. Were the last column numeric, a gap could be anywhere.
                is_short = len(cells) < needed and (
                    self.delimiter == " " or len(cells) == 1 < needed - 1 or ends_in_numbers()
                )
                if is_short or "".join(cells[width:]).strip():
                    raise self.ragged(record, needed)
                yield record.sheet_row, cells[:width] + [""] * (width - len(cells))

    def below(self, header: TextRecord) -> Iterator[TextRecord]:
        return islice(self.records(_start_of(header.line, self.text), header.line), 1, None)

    def check_quotes(self, record: TextRecord, width: int) -> None:
        """A stray quote makes one cell of all the rows up to the next quote."""
        for cell in record.cells:
            if "\n" in cell or "\r" in cell:
                swallowed = any(
                    line.count(self.delimiter) >= max(1, width - 1) for line in cell.splitlines()[1:]
                )
                if swallowed and (self.delimiter != " " or len(record.cells) != width):
                    raise self.unclosed_quote(record.line)

    def unclosed_quote(self, line: int) -> GlmflowError:
        cause = 'a cell opens a quote (") that is not closed, so it swallows the rows below.'
        return refusal(cause, "Remove the quote, or close it.", Place(self.file, line))

    def ragged(self, record: TextRecord, width: int) -> GlmflowError:
        parted = DELIMITER_WORDS.get(self.delimiter, f"`{self.delimiter}`")
        mend = (
            "Give it a cell for every column, with NA for a missing value."
            if len(record.cells) < width
            else f"Put quotes around cells that hold {parted}, or name the extra column."
        )
        could_be_header = len(record.cells) > width and not any(map(is_number, record.cells))
        return refusal(
            f"parted by {parted}, the header has {width} cells, but this row has {len(record.cells)}.",
            f"{mend} If the file is misread, set `data.delimiter` or `data.header_row`.",
            Place(self.file, record.line),
            option=ReadingOption("header_row", record.line) if could_be_header else None,
        )
