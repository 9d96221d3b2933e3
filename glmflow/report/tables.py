"""A table ready to show: its cells are formatted, and the `table` macro lays them out."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from markupsafe import escape

from glmflow.report import table_widths
from glmflow.report.text import Phrase

MOST_STACKED = 16  # columns: styles/tables.css has a rule for each


@dataclass(frozen=True)
class Column:
    """`style` is its CSS class: `number`, `text`, `name` or `prose`. `bars` are shares from 0 to 1.

    A second class may follow: `term` in the wide ranking, and `phone-only` for what other columns spell out.
    """

    header: object
    cells: Sequence[object]
    style: str = "number"
    bars: Sequence[float] = ()

    @classmethod
    def of(
        cls, header: object, cells: Iterable[object], style: str = "number", bars: Iterable[float] = ()
    ) -> "Column":
        """For templates, whose filters give iterators."""
        return cls(header, list(cells), style, list(bars))

    @cached_property
    def texts(self) -> list[str]:
        return list(map(str, self.cells))


@dataclass(frozen=True)
class Grid:
    """A table to show. `label` names it to a screen reader. `row_styles` holds a CSS class for each row."""

    label: str
    columns: Sequence[Column]
    notes: Sequence[object] = ()
    row_styles: Sequence[str] = ()
    model: str = ""  # whose results a table for the paper holds, if only one's

    @classmethod
    def of(
        cls,
        label: object,
        columns: Iterable[Column | None],
        notes: str | Iterable[object] = (),
        row_styles: Iterable[str] = (),
    ) -> "Grid":
        """Leaves out columns that are None, and empty notes. A block of a template is one note."""
        if isinstance(notes, str):
            notes = [Phrase.from_html(escape(notes))]
        return cls(str(label), list(filter(None, columns)), list(filter(None, notes)), list(row_styles))

    def of_model(self, name: str) -> "Grid":
        return replace(self, model=name)

    @property
    def rows(self) -> list[tuple[str, list[tuple[object, str, float | None]]]]:
        """Each row's style, and the content, style and bar of each of its cells."""
        return [
            (
                self.row_styles[row] if self.row_styles else "",
                [(c.cells[row], c.style, c.bars[row] if c.bars else None) for c in self.columns],
            )
            for row in range(len(self.columns[0].cells))
        ]

    @property
    def width(self) -> int:
        """In ems, on a wide screen."""
        shown = [c for c in self.columns if "phone-only" not in c.style]
        return round(
            sum(table_widths.on_a_desk(str(c.header), c.texts, c.style, bool(c.bars)) for c in shown)
        )

    @property
    def stacks(self) -> bool:
        """Whether a phone shows each row as labelled values. The wide ranking scrolls instead."""
        if any("term" in c.style for c in self.columns):
            return False
        width = sum(table_widths.on_a_phone(str(c.header), c.texts, c.style) for c in self.columns)
        return width > table_widths.PHONE and len(self.columns) <= MOST_STACKED

    @property
    def css_labels(self) -> str:
        """The headers as CSS variables, which label the values of a stacked row."""
        return "".join(f";--h{n}:'{_css_escaped(str(c.header))}'" for n, c in enumerate(self.columns, 1))


def _css_escaped(text: str) -> str:
    return re.sub(r"[^\w .,%-]", lambda found: f"\\{ord(found[0]):x} ", text)
