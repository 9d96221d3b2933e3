"""A panel once it is laid out: its size, its scales and its words, in pixels from its top left corner."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array
from glmflow.report.figures.chart import Mark, Panel
from glmflow.report.figures.colours import INK
from glmflow.report.figures.lettering import LINE

GAP = 6

Span = tuple[float, float]
WrappedTicks = list[tuple[float, list[str]]]


class Words(NamedTuple):
    """One line, centred in height on `y`. Upright words read from below, and are centred on `x`."""

    x: float
    y: float
    text: str
    anchor: str = "middle"
    colour: str = INK
    upright: bool = False
    bold: bool = False


class Callout(NamedTuple):
    """Words that belong to a warped place in the data, and stand `right` and `down` of it, in pixels.

    With no `x` they stand in the right margin.
    """

    x: float | None
    y: float
    right: float
    down: float
    lines: list[str]
    anchor: str
    colour: str


@dataclass(eq=False)
class PlacedPanel:
    """Spans, ticks and grids are warped. Spans run from the plot's left and bottom.

    Titles, labels and ticks are held as wrapped lines. `words` has each of those lines, and of the
    `callouts`, at its place.
    """

    panel: Panel
    x_span: Span
    y_span: Span
    corner: tuple[float, float] = (0, 0)  # on the page
    width: float = 0
    height: float = 0
    left: float = 0
    top: float = 0
    plot_width: float = 0
    plot_height: float = 0
    title: list[str] = field(default_factory=list)
    x_label: list[str] = field(default_factory=list)
    y_label: list[str] = field(default_factory=list)
    x_ticks: WrappedTicks = field(default_factory=list)
    y_ticks: WrappedTicks = field(default_factory=list)
    upright_ticks: bool = False
    x_grid: list[float] = field(default_factory=list)
    y_grid: list[float] = field(default_factory=list)
    key_boxes: list[tuple[float, float, float, float, str]] = field(default_factory=list)
    key_title: list[str] = field(default_factory=list)
    callouts: list[Callout] = field(default_factory=list)
    words: list[Words] = field(default_factory=list)
    edge_marks: list[Mark] = field(default_factory=list)  # for what lies off the scale
    far_rows: list[int] = field(default_factory=list)
    has_far_points: bool = False
    has_cut_intervals: bool = False

    def warped(self, x: Array, y: Array) -> tuple[Array, Array]:
        """With infinite and distant values brought to just outside the plot."""
        return _near(self.panel.x.warp(x), self.x_span), _near(self.panel.y.warp(y), self.y_span)

    def shares(self, x: Array, y: Array) -> tuple[Array, Array]:
        """From 0 at the plot's left and bottom, to 1 at its right and top."""
        x, y = self.warped(x, y)
        return self.across(x) / self.plot_width, 1 - self.down(y) / self.plot_height

    def at_shares(self, x: Array, y: Array) -> tuple[Array, Array]:
        """Undoes `shares`."""
        (left, right), (bottom, top) = self.x_span, self.y_span
        return self.panel.x.unwarp(left + x * (right - left)), self.panel.y.unwarp(
            bottom + y * (top - bottom)
        )

    def across(self, warped: Array | float) -> Array:
        return np.subtract(warped, self.x_span[0]) * (self.plot_width / (self.x_span[1] - self.x_span[0]))

    def down(self, warped: Array | float) -> Array:
        return np.subtract(warped, self.y_span[1]) * (self.plot_height / (self.y_span[0] - self.y_span[1]))


def stacked(x: float, middle: float, lines: list[str], anchor: str, colour: str) -> list[Words]:
    first = middle - (len(lines) - 1) * LINE / 2
    return [Words(x, first + i * LINE, line, anchor, colour) for i, line in enumerate(lines)]


@np.errstate(over="ignore")
def _near(values: Array, span: Span) -> Array:
    low, high = sorted(span)
    reach = np.where(np.isinf(values), 0.01, 100) * (high - low)
    return np.clip(values, low - reach, high + reach)
