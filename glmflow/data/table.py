"""The files of an analysis as one table: some stacked, and others joined to their rows."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa

from glmflow.arrays import Index
from glmflow.data.cells import Cells
from glmflow.data.columns import Typed, Wanted
from glmflow.data.sheet_rows import SheetFile, SheetRows
from glmflow.data.source import DataFile, of_joined_file, read_stream, respelt, write_stream
from glmflow.data.stacking import aligned, stacked_cells, stacked_column
from glmflow.errors import GlmflowError, Place, refusal
from glmflow.language.values import Column, Factor

if TYPE_CHECKING:
    from glmflow.data.trees import Tree


class Origin(NamedTuple):
    """A column's name in its file, and the number of the join that brought it, if one did."""

    name: str
    join: int | None = None


@dataclass(frozen=True, eq=False)
class Joined:
    """`matches` has, for each stacked row, its position in `source`, or -1."""

    source: DataFile
    matches: Index

    @property
    def unmatched(self) -> Index:
        """The numbers of the rows that have no match."""
        return np.flatnonzero(self.matches < 0) + 1


@dataclass(frozen=True, eq=False)
class Table:
    """A column is typed in its own file, and only when it is used, so the faults of others do not matter."""

    stacked: Sequence[DataFile]
    origins: Mapping[str, Sequence[Origin]]  # several, where files share a name
    joins: Sequence[Joined] = ()
    picked: Index | None = None  # the positions of the rows, unless it has each once
    tree: "Tree | None" = None  # of the species that its rows may name
    _typed: dict[tuple[str, Wanted], Typed] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, *files: DataFile) -> "Table":
        stacked = aligned(files)
        return cls(stacked, {name: [Origin(name)] for file in stacked for name in file.names})

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(self.origins)

    @cached_property
    def rows(self) -> Index:
        """Their numbers, which run on through stacked files."""
        return (np.arange(sum(map(len, self.stacked))) if self.picked is None else self.picked) + 1

    @property
    def sheet_rows(self) -> SheetRows:
        return SheetRows([SheetFile(file.file, len(file), file.shifts) for file in self.stacked])

    @property
    def file(self) -> str:
        first, *others = self.stacked
        files = "files" if len(others) > 1 else "file"
        return f"{first.file} and {len(others)} more {files}" if others else first.file

    @property
    def sha256(self) -> str:
        """Of stacked files, the hash of their hashes."""
        hashes = "".join(file.sha256 for file in self.stacked)
        return hashes if len(self.stacked) == 1 else hashlib.sha256(hashes.encode()).hexdigest()

    def __len__(self) -> int:
        return len(self.rows)

    def column(
        self, name: str, levels: Sequence[str] | None = None, as_factor: bool = False, any_case: bool = False
    ) -> Column:
        """With `levels`, even none, a factor that has them first, and then any that the data add."""
        return self._read(name, Wanted(tuple(levels or ()), as_factor or levels is not None, any_case)).column

    def is_date(self, name: str) -> bool:
        """Whether `column(name)` gives days since 1970-01-01."""
        try:
            return self._read(name, Wanted()).is_date
        except GlmflowError:
            return False

    def cells(self, name: str) -> Cells:
        """A column of all the stacked rows, before it is typed."""
        own, number = self._origin(name)
        if number is None:
            return stacked_cells(self.stacked, own)
        matches = self.joins[number].matches
        return self.joins[number].source.column(own).take(pa.array(matches, mask=matches < 0))

    def take(self, positions: Index) -> "Table":
        """These rows, which keep their numbers and may repeat."""
        return replace(self, picked=self.rows[positions] - 1)

    def joined(self, source: DataFile, matches: Index, names: Iterable[str]) -> "Table":
        origins = dict(self.origins)
        for name in names:
            origins[name] = [*origins.get(name, ()), Origin(name, len(self.joins))]
        return replace(self, origins=origins, joins=[*self.joins, Joined(source, matches)])

    def renamed(self, old_by_new: Mapping[str, str]) -> "Table":
        new_by_old = {old: new for new, old in old_by_new.items()}
        if len(new_by_old) < len(old_by_new):
            raise refusal("`rename` gives one column two names.", "Make the second under `data.derive`.")
        origins: dict[str, list[Origin]] = {}
        for name, own in self.origins.items():
            origins.setdefault(new_by_old.get(name, name), []).extend(own)
        return replace(self, origins=origins)

    def spelt_as(self, wanted: Iterable[str]) -> "Table":
        """With the letter case of `wanted`, in each name that only one of them and one column share."""
        spelling = respelt(self.names, wanted)
        return self.renamed({new: old for old, new in spelling.items()}) if spelling else self

    def save(self, path: Path) -> None:
        assert self.picked is None
        matches = pa.table({str(number): join.matches for number, join in enumerate(self.joins)})
        with path.open("wb") as stream:
            write_stream(matches, [len(self.stacked), self.origins, self.tree is not None], stream)
            for file in (*self.stacked, *(join.source for join in self.joins)):
                file.write(stream)
            if self.tree is not None:
                self.tree.write(stream)

    @classmethod
    def load(cls, path: Path) -> "Table":
        with pa.OSFile(str(path)) as stream:
            matches, (count, origins, has_tree) = read_stream(stream)
            stacked = [DataFile.read(stream) for _ in range(count)]
            joins = [Joined(DataFile.read(stream), column.to_numpy()) for column in matches.columns]
            tree = None
            if has_tree:
                from glmflow.data.trees import Tree

                tree = Tree.read(stream)
        origins = {name: [Origin(*one) for one in own] for name, own in origins.items()}
        return cls(stacked, origins, joins, tree=tree)

    def _read(self, name: str, wanted: Wanted) -> Typed:
        if (name, wanted) not in self._typed:
            own, number = self._origin(name)
            if number is None:
                typed = stacked_column(self.stacked, own, wanted, name)
            else:
                with of_joined_file():
                    typed = self.joins[number].source.typed(own, wanted, name)
                typed = replace(typed, column=_matched(typed.column, self.joins[number].matches))
            if self.picked is not None:
                typed = replace(typed, column=typed.column[self.picked])
            self._typed[name, wanted] = typed
        return self._typed[name, wanted]

    def _origin(self, name: str) -> Origin:
        if name not in self.origins:
            raise refusal(f"there is no column `{name}`.", place=Place(self.file))
        origins = self.origins[name]
        files = dict.fromkeys(self.file if n is None else self.joins[n].source.file for _, n in origins)
        if len(files) > 1:
            mend = "If it is a key, add it to the join's `by`. Otherwise rename it in one of the files."
            raise refusal(f"`{name}` is a column of both {' and '.join(files)}.", mend, Place(self.file))
        if len(origins) > 1:
            cause = f"{len(origins)} columns are named `{name}`."
            raise refusal(cause, "Give each a name of its own in the file.", Place(self.file))
        return origins[0]


def _matched(column: Column, matches: Index) -> Column:
    if isinstance(column, Factor):
        return Factor(np.append(column.codes, -1)[matches], column.levels, column.logical)
    return np.append(column, np.nan)[matches]
