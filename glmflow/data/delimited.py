"""Text files: choosing the delimiter, and cutting lines into cells without ever shifting one."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import dropwhile, islice

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from glmflow.data.layout import SAMPLED_ROWS, header_position, is_note, named_body
from glmflow.data.numbers import is_number
from glmflow.errors import GlmflowError, Place, refusal

DELIMITERS = "\t;|,"  # a tie goes to the one that is least likely inside a cell
DELIMITER_WORDS = {"\t": "tabs", ";": "semicolons", ",": "commas", " ": "spaces"}
LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
QUOTED_CELL = re.compile(r'(?<![^\s,;|])"(?:[^"]|"")*+"')
EXCEL_HINT = re.compile(r'"?sep=([^"\r\n])"?[\r\n]')
SPACE_PADDING = (b"  ", b"\t", b"\n ", b"\r ", b" \n", b" \r")
BLOCK_BYTES = 1 << 22


@dataclass(frozen=True)
class Record:
    line: int
    cells: list[str]
    end: int  # where the next record starts in the text


def read_delimited(
    text: str, delimiter: str | None, header_row: int | None, file: str
) -> tuple[pa.Table, str]:
    """The table, with every cell as text, and its delimiter."""
    text = text.removesuffix("\x1a")  # old Windows programs end a file so
    hint = EXCEL_HINT.match(text)
    first_line = header_row or (2 if hint else 1)
    start = sum(len(line[0]) for line in islice(LINE.finditer(text), first_line - 1))
    source = DelimitedText(text, delimiter or (hint and hint[1]) or _steadiest_delimiter(text, start), file)
    sample = list(islice(source.records(start, first_line), SAMPLED_ROWS))
    if header_row and (not sample or sample[0].line != header_row):
        raise refusal(
            "`header_row` names this line, but it is blank or past the end.", "", Place(file, header_row)
        )
    if not sample:
        raise refusal("the file is empty.", "It needs a header, and rows under it.", Place(file))
    position = 0 if header_row else header_position([record.cells for record in sample], file)
    return source.table(sample[position], sample[position + 1 :]), source.delimiter


def _steadiest_delimiter(text: str, start: int) -> str:
    head = "".join(line[0] for line in islice(LINE.finditer(text, start), SAMPLED_ROWS))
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


class DelimitedText:
    def __init__(self, text: str, delimiter: str, file: str) -> None:
        self.text = text
        self.delimiter = delimiter
        self.file = file

    def records(self, start: int, first_line: int) -> Iterator[Record]:
        """The rows that are not blank, from a position in the text."""
        end = start

        def lines() -> Iterator[str]:
            nonlocal end
            for line in LINE.finditer(self.text, start):
                end = line.end()
                yield line[0].replace("\t", " ").strip() + "\n" if self.delimiter == " " else line[0]

        reader = csv.reader(lines(), delimiter=self.delimiter, skipinitialspace=True)
        line = first_line
        try:
            for cells in reader:
                if "".join(cells).strip():
                    yield Record(line, cells, end)
                line = first_line + reader.line_num
        except csv.Error:
            raise self.unclosed_quote(line) from None

    def table(self, header: Record, sample: list[Record]) -> pa.Table:
        names = ["", *header.cells] if self.has_row_names(header, sample) else header.cells
        body = self.even_body(header, len(names))
        return named_body(self.uneven_body(header, names) if body is None else body, names, self.file)

    def has_row_names(self, header: Record, sample: list[Record]) -> bool:
        """R's `write.table` starts every row but the header with the row's name."""
        rows = [record.cells for record in sample]
        if not rows or any(len(row) != len(header.cells) + 1 for row in rows):
            return False
        # With commas, the extra cell may as well be half of a number with a decimal comma.
        is_plausible = self.delimiter != "," or self.text.startswith('"', header.end)
        return (
            is_plausible
            and any(row[-1].strip() for row in rows)
            and len({row[0] for row in rows}) == len(rows)
        )

    def even_body(self, header: Record, width: int) -> pa.Table | None:
        """The quick way, for rows of one width with one line each; else None."""
        content = self.text.encode()
        start = len(self.text[: header.end].encode())
        has_quotes = content.find(b'"', start) >= 0
        # Arrow takes neither a run of spaces for one delimiter, nor a quote behind padding for a quote.
        traps = SPACE_PADDING if self.delimiter == " " else (b' "',) if has_quotes else ()
        if any(content.find(trap, start - 1) >= 0 for trap in traps):
            return None
        columns = list(map(str, range(width)))
        try:
            body = pyarrow.csv.read_csv(
                pa.BufferReader(memoryview(content)[start:]),
                pyarrow.csv.ReadOptions(column_names=columns, use_threads=False, block_size=BLOCK_BYTES),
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

    def uneven_body(self, header: Record, names: list[str]) -> pa.Table:
        records = list(islice(self.records(self.start_of(header), header.line), 1, None))
        width = len(names)
        needed = max((position + 1 for position, name in enumerate(names) if name.strip()), default=0)
        last_cells = [record.cells[needed - 1].strip() for record in records if len(record.cells) >= needed]
        filled = list(islice(filter(None, last_cells), SAMPLED_ROWS))
        ends_in_numbers = 2 * sum(is_number(cell) or cell == "NA" for cell in filled) > len(filled)
        rows_above_notes = len(list(dropwhile(lambda record: is_note(record.cells), reversed(records))))
        rows = []
        for record in records[:rows_above_notes] if needed > 1 else records:
            cells = record.cells
            self.check_quotes(record, width)
            if len(cells) < needed and cells[0].startswith("#"):
                continue
            # A row may leave out closing remarks. Were the last column numeric, a gap could be anywhere.
            is_short = len(cells) < needed and (
                ends_in_numbers or self.delimiter == " " or len(cells) == 1 < needed - 1
            )
            if is_short or "".join(cells[width:]).strip():
                raise self.ragged(record, needed)
            rows.append(cells[:width] + [""] * (width - len(cells)))
        columns = zip(*rows, strict=True) if rows else [()] * width
        return pa.table([pa.array(cells, pa.string()) for cells in columns], list(map(str, range(width))))

    def start_of(self, record: Record) -> int:
        return sum(len(line[0]) for line in islice(LINE.finditer(self.text), record.line - 1))

    def check_quotes(self, record: Record, width: int) -> None:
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

    def ragged(self, record: Record, width: int) -> GlmflowError:
        parted = DELIMITER_WORDS.get(self.delimiter, f"`{self.delimiter}`")
        mend = (
            "Give it a cell for every column, with NA for a missing value."
            if len(record.cells) < width
            else f"Put quotes around cells that hold {parted}, or name the extra column."
        )
        return refusal(
            f"parted by {parted}, the header has {width} cells, but this row has {len(record.cells)}.",
            f"{mend} If the file is misread, set `data.delimiter` or `data.header_row`.",
            Place(self.file, record.line),
        )
