"""A table as it was read. A column is typed only when it is used, so the faults of others do not matter."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa

from glmflow.arrays import Index
from glmflow.data.cells import BadCell, Cells, quoted, trimmed
from glmflow.data.columns import Reading, Typed, typed_column
from glmflow.data.numbers import PROBED_CELLS, Notation, marks_shown
from glmflow.errors import GlmflowError, Place, refusal
from glmflow.language.values import Column


class Table:
    """`cells` has a column of text, of numbers or of categories for each name; a name may repeat."""

    def __init__(
        self,
        cells: pa.Table,
        file: str,
        sha256: str,
        na: Sequence[str] = (),
        decimal: str | None = None,
        delimiter: str | None = None,
    ) -> None:
        self.file = file
        self.sha256 = sha256
        self.names: tuple[str, ...] = tuple(dict.fromkeys(cells.column_names))
        self.rows: Index = np.arange(1, cells.num_rows + 1, dtype=np.intp)
        self._cells = cells
        self._copies = Counter(cells.column_names)
        self._na = tuple(na)
        self._notation = Notation(decimal, delimiter, cache(lambda: _marks_shown(cells)))
        self._typed: dict[tuple[str, tuple[str, ...], bool], Typed] = {}

    def __len__(self) -> int:
        return len(self.rows)

    def column(self, name: str, levels: Sequence[str] | None = None, as_factor: bool = False) -> Column:
        """With `levels`, even none, a factor that has them first, and then any that the data add."""
        return self._read(name, tuple(levels or ()), as_factor or levels is not None).column

    def is_date(self, name: str) -> bool:
        """Whether `column(name)` gives days since 1970-01-01."""
        try:
            return self._read(name, (), False).is_date
        except GlmflowError:
            return False

    def is_written_like(self, other: "Table") -> bool:
        """Whether the decimal mark that was declared for `other` can be taken to hold here too."""
        shown = self._notation.elsewhere()
        return (
            other._notation.declared in shown
            if shown
            else self._notation.delimiter == other._notation.delimiter
        )

    def renamed(self, old_by_new: Mapping[str, str]) -> "Table":
        new_by_old = {old: new for new, old in old_by_new.items()}
        if len(new_by_old) < len(old_by_new):
            raise refusal("`rename` gives one column two names.", "Make the second under `data.derive`.")
        cells = self._cells.rename_columns([new_by_old.get(name, name) for name in self._cells.column_names])
        return Table(
            cells,
            self.file,
            self.sha256,
            na=self._na,
            decimal=self._notation.declared,
            delimiter=self._notation.delimiter,
        )

    def save(self, path: Path) -> None:
        settings = [self.file, self.sha256, self._na, self._notation.declared, self._notation.delimiter]
        cells = self._cells.replace_schema_metadata({"glmflow": json.dumps(settings)}).unify_dictionaries()
        with path.open("wb") as file, pa.ipc.new_file(file, cells.schema) as writer:
            writer.write_table(cells)

    @classmethod
    def load(cls, path: Path) -> "Table":
        with pa.OSFile(str(path)) as file:
            cells = pa.ipc.open_file(file).read_all()
        return cls(cells, *json.loads(cells.schema.metadata[b"glmflow"]))

    def _read(self, name: str, levels: tuple[str, ...], as_factor: bool) -> Typed:
        if (name, levels, as_factor) not in self._typed:
            cells = self._only_column(name)
            try:
                typed = typed_column(cells, Reading(self._notation, self._na, levels, as_factor))
            except BadCell as bad:
                cause = f"column `{name}` holds {quoted(cells[bad.position].as_py())}, {bad.why}."
                raise refusal(cause, bad.mend, Place(self.file, row=int(self.rows[bad.position]))) from None
            self._typed[name, levels, as_factor] = typed
        return self._typed[name, levels, as_factor]

    def _only_column(self, name: str) -> Cells:
        if name not in self._copies:
            raise refusal(f"there is no column `{name}`.", place=Place(self.file))
        if self._copies[name] > 1:
            cause = f"{self._copies[name]} columns are named `{name}`."
            raise refusal(cause, "Give each a name of its own in the file.", Place(self.file))
        return self._cells.column(name)


def _marks_shown(cells: pa.Table) -> set[str]:
    """The decimal marks that the first rows prove."""
    head = cells.slice(0, PROBED_CELLS)
    columns = (trimmed(column).drop_null() for column in head.columns if pa.types.is_string(column.type))
    return marks_shown({cell for column in columns for cell in column.to_pylist()})
