"""One file's cells as they were read. A column is typed only when it is used."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import BinaryIO

import pyarrow as pa

from glmflow.data.cells import BadCell, Cells, quoted, trimmed
from glmflow.data.columns import Reading, Typed, Wanted, typed_column
from glmflow.data.numbers import PROBED_CELLS, Notation, marks_shown
from glmflow.data.sheet_rows import Shifts
from glmflow.errors import GlmflowError, Place, refusal

READING_KEYS = re.compile(r"`(data\.)?(sheet|delimiter|decimal|encoding|header_row|skip_rows)\b")


@dataclass(frozen=True, eq=False)
class DataFile:
    """`cells` has a column of text, of numbers or of categories for each name; a name may repeat."""

    cells: pa.Table
    file: str
    sha256: str
    na: Sequence[str] = ()
    decimal: str | None = None
    delimiter: str | None = None
    shifts: Shifts = ()

    def __len__(self) -> int:
        return int(self.cells.num_rows)

    @cached_property
    def names(self) -> Counter[str]:
        return Counter(self.cells.column_names)

    @cached_property
    def marks(self) -> set[str]:
        """The decimal marks that the first rows prove."""
        head = self.cells.slice(0, PROBED_CELLS)
        columns = (trimmed(column).drop_null() for column in head.columns if pa.types.is_string(column.type))
        return marks_shown({cell for column in columns for cell in column.to_pylist()})

    def reading(self, wanted: Wanted) -> Reading:
        return Reading(Notation(self.decimal, self.delimiter, lambda: self.marks), self.na, wanted)

    def column(self, name: str) -> Cells:
        if self.names[name] > 1:
            cause = f"{self.names[name]} columns are named `{name}`."
            raise refusal(cause, "Give each a name of its own in the file.", Place(self.file))
        return self.cells.column(name)

    def typed(self, name: str, wanted: Wanted, shown: str) -> Typed:
        """`shown` is the column's name in the spec."""
        try:
            return typed_column(self.column(name), self.reading(wanted))
        except BadCell as bad:
            raise self.bad_cell(name, shown, bad, bad.position) from None

    def bad_cell(self, name: str, shown: str, bad: BadCell, position: int) -> GlmflowError:
        cause = f"column `{shown}` holds {quoted(self.column(name)[position].as_py())}, {bad.why}."
        return refusal(cause, bad.mend, Place(self.file, row=position + 1), option=bad.option)

    def renamed(self, new_by_old: Mapping[str, str]) -> "DataFile":
        names = [new_by_old.get(name, name) for name in self.cells.column_names]
        return replace(self, cells=self.cells.rename_columns(names))

    def write(self, stream: BinaryIO) -> None:
        settings = [self.file, self.sha256, self.na, self.decimal, self.delimiter, self.shifts]
        write_stream(self.cells.unify_dictionaries(), settings, stream)

    @classmethod
    def read(cls, stream: pa.NativeFile) -> "DataFile":
        cells, settings = read_stream(stream)
        return cls(cells, *settings)


def write_stream(table: pa.Table, settings: Sequence[object], stream: BinaryIO) -> None:
    table = table.replace_schema_metadata({"glmflow": json.dumps(settings)})
    with pa.ipc.new_stream(stream, table.schema) as writer:
        writer.write_table(table)


def read_stream(stream: pa.NativeFile) -> tuple[pa.Table, list]:  # type: ignore[type-arg]
    table = pa.ipc.open_stream(stream).read_all()
    return table, json.loads(table.schema.metadata[b"glmflow"])


def respelt(names: Iterable[str], wanted: Iterable[str]) -> dict[str, str]:
    """The `wanted` spelling of each of `names` that is the only one to match it but for case."""
    own = dict.fromkeys(names)
    asked = dict.fromkeys(wanted)
    own_counts = Counter(name.casefold() for name in own)
    asked_counts = Counter(name.casefold() for name in asked)
    spellings = {name.casefold(): name for name in asked if name not in own}
    return {
        name: spellings[folded]
        for name in own
        if (folded := name.casefold()) in spellings and own_counts[folded] == asked_counts[folded] == 1
    }


@contextmanager
def of_joined_file() -> Iterator[None]:
    """A joined file has reading keys of its own, so advice about those under `data` would mislead."""
    try:
        yield
    except GlmflowError as error:
        where = " For this file, the key goes in its entry under `data.join`."
        faults = (
            replace(fault, mend=fault.mend + where, option=None) if READING_KEYS.search(fault.mend) else fault
            for fault in error.faults
        )
        raise GlmflowError(*faults) from None
