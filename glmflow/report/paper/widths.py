"""How a table's columns share a printed page. Lengths are in ems of the table's type."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

from glmflow.report.figures import lettering
from glmflow.report.paper.markup import text_rows
from glmflow.report.tables import Grid

PADDING = 0.8  # of a cell, on both sides together
SLACK = 0.2  # since a short word can be wider in Times or in TeX than in Helvetica
LONGEST_WORD = 10.0  # a longer one is broken, lest one name take the page
READABLE = 8.0  # a narrower column of long text has a word to a line
SIGNS = re.compile("[−<>~×+=]")
WIDER = 0.3  # is each of those in TeX than in Helvetica


@lru_cache(maxsize=4096)
def ems(text: str) -> float:
    return lettering.width(text) / lettering.SIZE + WIDER * len(SIGNS.findall(text))


@dataclass(frozen=True)
class PrintedColumn:
    """`texts` start with the header."""

    texts: tuple[str, ...]
    is_number: bool

    @cached_property
    def whole(self) -> float:
        """The width at which nothing wraps."""
        return PADDING + SLACK + max(map(ems, set(self.texts)))

    @cached_property
    def least(self) -> float:
        """The width at which only words are whole. A number stays with its interval's other end."""
        unbroken = self.texts[1:] if self.is_number else " ".join(set(self.texts[1:])).split()
        widest = max(map(ems, {*self.texts[0].split(), *unbroken}), default=0)
        return PADDING + SLACK + min(widest, 2 * LONGEST_WORD if self.is_number else LONGEST_WORD)

    @property
    def readable(self) -> float:
        return self.least if self.is_number else max(self.least, min(self.whole, READABLE))


@dataclass(frozen=True)
class PrintedTable:
    columns: list[PrintedColumn]
    label: str = ""
    notes: Sequence[object] = ()

    @classmethod
    def of(cls, table: Grid) -> Self:
        texts = zip(*text_rows(table), strict=True)
        kinds = ("number" in column.style for column in table.columns)
        return cls(list(map(PrintedColumn, texts, kinds)), table.label, table.notes)

    @property
    def rows(self) -> list[tuple[str, ...]]:
        """The headers, and then each row."""
        return list(zip(*(column.texts for column in self.columns), strict=True))

    @property
    def whole(self) -> float:
        return sum(column.whole for column in self.columns)

    @property
    def readable(self) -> float:
        return sum(column.readable for column in self.columns)

    @property
    def least(self) -> float:
        return sum(column.least for column in self.columns)

    def widths(self, room: float) -> list[float]:
        """Each column has its least, and those of text have the first claim on what is left."""
        widths = [column.least for column in self.columns]
        for wishes in (
            [column.readable for column in self.columns],
            [column.least if column.is_number else column.whole for column in self.columns],
            [column.whole for column in self.columns],
        ):
            lacking = [max(wish - width, 0) for wish, width in zip(wishes, widths, strict=True)]
            granted = min(max(room - sum(widths), 0) / (sum(lacking) or 1), 1)
            widths = [width + granted * lack for width, lack in zip(widths, lacking, strict=True)]
        return widths

    def parts(self, room: float) -> list["PrintedTable"]:
        """Itself if it can fit, or else runs of its columns that do, each after the first column."""
        if self.least <= room:
            return [self]
        first, *others = self.columns
        parts = [[first]]
        for column in others:
            if len(parts[-1]) > 1 and PrintedTable([*parts[-1], column]).least > room:
                parts.append([first])
            parts[-1].append(column)
        return list(map(PrintedTable, parts))
