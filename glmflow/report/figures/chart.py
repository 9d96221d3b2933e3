"""A figure as a section describes it: panels, and marks in the data's own units."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from glmflow.arrays import Array, Index, Mask
from glmflow.report.figures.axes import Axis
from glmflow.report.figures.colours import BLUE, GREY, INK, LIGHT_GREY, WHITE, shades
from glmflow.report.figures.lettering import clean
from glmflow.report.figures.symbols import DASHED, Shape, dashes_of, shape_of

Kind = Literal["points", "line", "segments", "area", "boxes"]
Colours = str | Sequence[str] | np.ndarray
Anchor = Literal["start", "middle", "end"]

WILD = 8  # an interval this many times as wide as the usual one may run off its panel


@dataclass(frozen=True, eq=False)
class Mark:
    """Segments and boxes have two rows in `x` and `y`. An infinite value stands at the panel's edge."""

    kind: Kind
    x: Array
    y: Array
    colour: str
    size: float = 0
    opacity: float = 1
    dashes: tuple[int, ...] = ()
    fit: bool = True  # whether the axes stretch to hold it
    label: str = ""
    shape: Shape = "circle"
    rows: Index | None = None  # of points that are data: each one's `row_number()`, or 0 if it pools several
    is_interval: bool = False

    @property
    def is_tracked(self) -> bool:
        """Whether the reader must be told if it lies off the scale."""
        return self.is_interval or self.rows is not None

    def take(self, keep: Mask) -> "Mark":
        rows = None if self.rows is None else self.rows[keep]
        return replace(self, x=self.x[..., keep], y=self.y[..., keep], rows=rows)


class LegendEntry(NamedTuple):
    label: str
    colour: str
    kind: Kind
    dashes: tuple[int, ...]
    shape: Shape


@dataclass(frozen=True)
class Note:
    """Words at a place in the data. With no anchor they go beside it, wherever there is room."""

    x: float
    y: float
    text: str
    colour: str
    anchor: Anchor | None


@dataclass(frozen=True)
class ColourKey:
    """A bar beside a panel, whose `colours` stand for even steps from `low` to `high`."""

    title: str
    low: float
    high: float
    colours: Sequence[str]


@dataclass(eq=False)
class Panel:
    """Sizes are in pixels. A missing value is skipped, and breaks a line.

    Each `series` has a shape and dashes of its own. `extremes` are rows to label and to list, beside any
    that lie off the scale.
    """

    title: str
    x: Axis
    y: Axis
    height: float | None = None
    equal: bool = False
    aspect: float = 1  # with `equal`: the length of a unit of y, in units of x
    key: ColourKey | None = None
    marks: list[Mark] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    extremes: list[int] = field(default_factory=list)

    def points(
        self,
        x: ArrayLike,
        y: ArrayLike,
        colour: Colours = GREY,
        size: ArrayLike | None = None,
        opacity: float | None = None,
        fit: bool = True,
        rows: ArrayLike | None = None,
        series: int | Index = 0,
    ) -> None:
        """`colour`, its `series`, and `size`, a diameter, may differ. A crowd is small and faint."""
        x, y = _arrays(x, y)
        crowd = int(np.searchsorted([30, 200, 1000], len(x)))
        sizes = np.round(2 * _arrays((6, 5, 4, 3)[crowd] if size is None else size, x)[0]) / 2
        opacity = (0.85, 0.7, 0.5, 0.35)[crowd] if opacity is None else opacity
        numbers = None if rows is None else np.asarray(rows, np.intp)
        for shade, own in _by_colour(colour, len(x)):
            shape = shape_of(series if isinstance(series, int) else int(series[own][0]))
            for diameter in set(sizes[own & (sizes > 0)].tolist()):
                mark = Mark("points", x, y, shade, diameter, opacity, fit=fit, shape=shape, rows=numbers)
                self.marks.append(mark.take(own & (sizes == diameter)))

    def line(
        self,
        x: ArrayLike,
        y: ArrayLike,
        colour: str = BLUE,
        width: float = 2,
        dashed: bool = False,
        label: object = "",
        opacity: float = 1,
        fit: bool = True,
        series: int = 0,
    ) -> None:
        """`label` stands in the margin, by the line's right end."""
        x, y = _arrays(x, y)
        dashes = DASHED if dashed else dashes_of(series)
        self.marks.append(Mark("line", x, y, colour, width, opacity, dashes, fit, clean(label)))

    def band(
        self,
        x: ArrayLike,
        low: ArrayLike,
        high: ArrayLike,
        colour: str = BLUE,
        opacity: float = 0.2,
        fit: bool = True,
    ) -> None:
        ends = np.array(_arrays(x, low, high))
        x, low, high = ends[:, ~np.isnan(ends).any(axis=0)]
        x, y = np.append(x, x[::-1]), np.append(low, high[::-1])
        self.marks.append(Mark("area", x, y, colour, opacity=opacity, fit=fit))

    def segments(
        self,
        x0: ArrayLike,
        y0: ArrayLike,
        x1: ArrayLike,
        y1: ArrayLike,
        colour: Colours = GREY,
        width: float = 1,
        dashed: bool = False,
        opacity: float = 1,
        fit: bool = True,
    ) -> None:
        ends = np.array(_arrays(x0, x1, y0, y1))
        dashes = DASHED if dashed else ()
        for shade, own in _by_colour(colour, ends.shape[1]):
            self.marks.append(
                Mark("segments", ends[:2, own], ends[2:, own], shade, width, opacity, dashes, fit)
            )

    def rule(
        self, x: float | None = None, y: float | None = None, colour: str = GREY, dashed: bool = True
    ) -> None:
        """A line across the whole panel, which is kept in view."""
        if x is not None:
            self.segments(x, -np.inf, x, np.inf, colour, dashed=dashed)
        if y is not None:
            self.segments(-np.inf, y, np.inf, y, colour, dashed=dashed)

    def intervals(
        self,
        at: ArrayLike,
        low: ArrayLike,
        high: ArrayLike,
        centre: ArrayLike | None = None,
        colour: Colours = BLUE,
        width: float = 1.5,
        horizontal: bool = False,
        fit: bool = True,
        series: int = 0,
    ) -> None:
        """Limits, with a dot at any `centre`. A horizontal one stands at `at` on the y axis.

        The axis does not stretch for a few that are so wide that they would squash the others.
        """
        at, low, high, middle = _arrays(at, low, high, np.nan if centre is None else centre)
        is_wild = _are_wild((self.x if horizontal else self.y).warp(np.array([low, high])))
        places, ends = np.array([at, at]), np.array([low, high])
        x, y = (ends, places) if horizontal else (places, ends)
        dot_x, dot_y = (middle, at) if horizontal else (at, middle)
        if is_wild.any():  # their places are still held
            self.points(*((np.nan, at) if horizontal else (at, np.nan)))
        for shade, own in _by_colour(colour, len(at)):
            lines = Mark("segments", x, y, shade, width, is_interval=True)
            dots = Mark("points", dot_x, dot_y, shade, max(7, width + 4), shape=shape_of(series))
            for some, is_held in ((own & ~is_wild, True), (own & is_wild, False)):
                if some.any():
                    self.marks.append(replace(lines.take(some), fit=fit and is_held))
                    self.marks += [] if centre is None else [replace(dots.take(some), fit=is_held)]

    def boxes(
        self,
        x0: ArrayLike,
        y0: ArrayLike,
        x1: ArrayLike,
        y1: ArrayLike,
        colour: Colours = LIGHT_GREY,
        opacity: float = 1,
    ) -> None:
        """Rectangles, by opposite corners."""
        ends = np.array(_arrays(x0, x1, y0, y1))
        for shade, own in _by_colour(colour, ends.shape[1]):
            self.marks.append(Mark("boxes", ends[:2, own], ends[2:, own], shade, opacity=opacity))

    def bars(
        self,
        at: ArrayLike,
        end: ArrayLike,
        colour: Colours = LIGHT_GREY,
        width: ArrayLike = 0.8,
        base: ArrayLike = 0,
        horizontal: bool = False,
    ) -> None:
        """From `base` to `end`. `width` is in the units of `at`."""
        at, width = _arrays(at, width)
        near, far = at - width / 2, at + width / 2
        x0, y0, x1, y1 = (base, near, end, far) if horizontal else (near, base, far, end)
        self.boxes(x0, y0, x1, y1, colour)

    def heat(self, values: ArrayLike, texts: Sequence[Sequence[str]] = ()) -> None:
        """A matrix from -1 to 1, with row i at y = i and column j at x = j. A missing cell is left blank."""
        values = np.asarray(values, float)
        rows, columns = np.nonzero(~np.isnan(values))
        self.boxes(columns - 0.48, rows - 0.48, columns + 0.48, rows + 0.48, shades(values[rows, columns]))
        for i, j in zip(rows.tolist(), columns.tolist(), strict=True) if len(texts) else ():
            self.text(j, i, texts[i][j], WHITE if abs(values[i, j]) > 0.7 else INK)

    def text(self, x: float, y: float, text: object, colour: str = INK, anchor: Anchor = "middle") -> None:
        """Words centred in height on a place. They are left out if they would cover earlier ones."""
        self.notes.append(Note(float(x), float(y), clean(text), colour, anchor))


@dataclass(eq=False)
class Chart:
    """Panels, `columns` to a row on a wide page. On a narrow one they stack, so each has its own labels."""

    columns: int | None = None
    share_y: bool = False
    aligned: bool = False  # whether all plots keep room for a title, as those that share y do
    labels_rows: bool = True
    lists_rows: bool = True
    panels: list[Panel] = field(default_factory=list)
    keys: list[LegendEntry] = field(default_factory=list)
    variables: list[str] = field(default_factory=list)  # the columns to list first for an extreme row

    def panel(
        self,
        x: object = "",
        y: object = "",
        title: object = "",
        height: float | None = None,
        equal: bool = False,
    ) -> Panel:
        """`x` and `y` are each an `Axis` or just its label. `equal` gives both one scale, as on a map."""
        across, up = (axis if isinstance(axis, Axis) else Axis(axis) for axis in (x, y))
        self.panels.append(Panel(clean(title), across, up, height, equal))
        return self.panels[-1]

    def key(
        self, label: object, colour: str, kind: Kind = "points", dashed: bool = False, series: int = 0
    ) -> None:
        """An entry of a legend above the panels, for where direct labels will not do."""
        dashes = DASHED if dashed else dashes_of(series)
        if (entry := LegendEntry(clean(label), colour, kind, dashes, shape_of(series))) not in self.keys:
            self.keys.append(entry)


def _arrays(*values: ArrayLike) -> tuple[Array, ...]:
    return tuple(np.broadcast_arrays(*(np.atleast_1d(np.asarray(value, float)) for value in values)))


def _are_wild(ends: Array) -> Mask:
    """Of intervals, (2, count): those far wider than is usual, and than all the others span."""
    with np.errstate(invalid="ignore"):
        widths = ends[1] - ends[0]
    known = np.sort(widths[np.isfinite(widths) & (widths > 0)])
    if len(known) < 2:
        return np.zeros(len(widths), bool)
    is_wide = np.isfinite(widths) & (widths > WILD * known[(len(known) - 1) // 2])
    others = ends[:, ~is_wide]
    return np.asarray(is_wide & (widths > WILD / 2 * np.ptp(others[np.isfinite(others)])))


def _by_colour(colour: Colours, count: int) -> list[tuple[str, np.ndarray]]:
    if isinstance(colour, str):
        return [(colour, np.ones(count, bool))]
    each = np.asarray(colour)
    return [(shade, each == shade) for shade in dict.fromkeys(each.tolist())]
