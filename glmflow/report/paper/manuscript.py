"""A manuscript, before it is written as Word or LaTeX."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from glmflow.report.figures.export import png
from glmflow.report.figures.svg import Figure
from glmflow.report.paper.markup import leaves
from glmflow.report.paper.widths import PrintedTable
from glmflow.report.text import Phrase, Reference

DPI = 180  # as printed. The time to draw a figure grows with its square, and every run pays that.
PIXEL = 72 / 96  # points
WIDEST, TALLEST = 451, 580  # points: A4 within its margins, with room for a caption


class Section(NamedTuple):
    heading: object
    paragraphs: Sequence[object]


@dataclass(frozen=True)
class Picture:
    """A figure as an image, saved beside the manuscript as `file`."""

    file: str
    figure: Figure

    @property
    def scale(self) -> float:
        """Of its size on a screen, so that it fits the page."""
        page = self.figure.page
        return min(1, WIDEST / (PIXEL * page.width), TALLEST / (PIXEL * page.height))

    @property
    def size(self) -> tuple[float, float]:
        """Its width and height, in points."""
        return self.scale * PIXEL * self.figure.page.width, self.scale * PIXEL * self.figure.page.height

    @cached_property
    def content(self) -> bytes:
        return png(self.figure, DPI * self.scale)


@dataclass(frozen=True)
class Manuscript:
    """Tables and pictures are numbered in order, after their labels, and the `supplement` from S1.

    `continued` captions the further parts of a table that is too wide for a page.
    """

    title: str
    prose: list[Section]
    references: Section
    tables: list[PrintedTable]
    pictures: list[Picture]
    supplement: list[PrintedTable]
    supplement_heading: object
    table_label: object
    figure_label: object
    continued: object

    @property
    def sections(self) -> list[Section]:
        return [*self.prose, self.references]


def references(paragraphs: Sequence[object]) -> list[str]:
    """The sources that the paragraphs cite, in full."""
    parts = [leaf for paragraph in paragraphs for leaf in leaves(paragraph)]
    cited = {part.short: part.full for part in parts if isinstance(part, Reference)}
    return sorted(cited.values(), key=str.casefold)


def joined(sentences: Sequence[object]) -> Phrase:
    parts: list[object] = []
    for sentence in filter(None, sentences):
        parts += [" ", sentence] if parts else [sentence]
    return Phrase(tuple(parts))
