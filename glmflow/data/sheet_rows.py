"""Where each row of the data stands when its file is opened in a spreadsheet.

Results count only the rows that hold data, and run on through stacked files. A spreadsheet also counts the
header, titles, units, blank rows and those that were skipped, and starts again in each file.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PureWindowsPath
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from glmflow.arrays import Index

# Each pair is a position among a file's rows of data, and how many other rows lie above it from there on.
Shifts = Sequence[Sequence[int]]


class Body(NamedTuple):
    """A file's rows of data, and the spreadsheet's number for each."""

    cells: pa.Table
    sheet_rows: Index

    @classmethod
    def of(cls, cells: pa.Table, first: int = 1) -> "Body":
        return cls(cells, np.arange(first, first + cells.num_rows))

    @property
    def shifts(self) -> Shifts:
        above = self.sheet_rows - np.arange(1, len(self.sheet_rows) + 1)
        changes = np.flatnonzero(np.diff(above, prepend=0))
        return list(zip(changes.tolist(), above[changes].tolist(), strict=True))


class SheetFile(NamedTuple):
    file: str
    rows: int
    shifts: Shifts


@dataclass(frozen=True)
class SheetRows:
    """Of the stacked `files`. Its methods take the numbers that `row_number()` gives."""

    files: Sequence[SheetFile]

    @property
    def differs(self) -> bool:
        """False for a table that has no header row, such as a DataFrame."""
        return len(self.files) > 1 or any(file.shifts for file in self.files)

    @property
    def file_names(self) -> list[str]:
        """Without their folders, which may name a user. Files of one name are told apart by their order."""
        names = [PureWindowsPath(file.file).name for file in self.files]
        return [name if names.count(name) == 1 else f"{name} (file {k})" for k, name in enumerate(names, 1)]

    def locate(self, rows: ArrayLike) -> tuple[Index, Index]:
        """The position of each one's file, and its row there."""
        starts = np.cumsum([0, *(file.rows for file in self.files[:-1])])
        positions = np.asarray(rows, np.intp) - 1
        files = np.searchsorted(starts, positions, "right") - 1
        positions = positions - starts[files]
        for number in np.unique(files).tolist():
            changes, above = np.transpose([(0, 0), *self.files[number].shifts])
            own = files == number
            positions[own] += above[np.searchsorted(changes, positions[own], "right") - 1]
        return files, positions + 1

    def numbers(self, rows: ArrayLike) -> list[str]:
        """As in `35`, or among several files `35 of north.csv`."""
        files, numbers = self.locate(rows)
        if len(self.files) < 2:
            return list(map(str, numbers.tolist()))
        names = self.file_names
        return [f"{number} of {names[file]}" for file, number in zip(files, numbers, strict=True)]

    def name(self, row: int) -> str:
        """For a sentence, which must say how it counts."""
        return f"{'spreadsheet row' if self.differs else 'row'} {self.numbers([row])[0]}"
