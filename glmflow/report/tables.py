"""A table ready to show: its cells are formatted, and the `table` macro lays them out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from markupsafe import escape

from glmflow.report.text import Phrase


@dataclass(frozen=True)
class Column:
    """`style` is its CSS class: `number`, `text`, `name` or `prose`. `bars` are shares from 0 to 1."""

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


@dataclass(frozen=True)
class Grid:
    """A table to show. `label` names it to a screen reader. `row_styles` holds a CSS class for each row."""

    label: str
    columns: Sequence[Column]
    notes: Sequence[object] = ()
    row_styles: Sequence[str] = ()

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
