"""Where everything in a chart goes, in pixels from the top left. Both the SVG and matplotlib follow it."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array
from glmflow.report.figures.axes import Axis, Ticks
from glmflow.report.figures.chart import Chart, Kind, Mark, Panel
from glmflow.report.figures.colours import DARK_GREY, INK
from glmflow.report.figures.lettering import LINE, clean, widest, width, wrap

# By the number of columns. The widest is still legible when a phone shrinks it.
PANEL_WIDTHS = {1: 480, 2: 392, 3: 260, 4: 195}
PLOT_HEIGHTS = {1: 250, 2: 210, 3: 150, 4: 120}
GAP = 6
EDGE = 10
LEVEL_ROOM = 190  # the widest line of a level's name
WIDEST_CELL = 70
SWATCH = 20

Span = tuple[float, float]
Box = tuple[float, float, float, float]


class Words(NamedTuple):
    """One line, centred in height on `y`. Upright words read from below, and are centred on `x`."""

    x: float
    y: float
    text: str
    anchor: str = "middle"
    colour: str = INK
    upright: bool = False
    bold: bool = False


@dataclass(eq=False)
class Frame:
    """A panel laid out. Its spans are warped, and run from the plot's left and bottom."""

    panel: Panel
    x_span: Span
    y_span: Span
    width: float = 0
    height: float = 0
    left: float = 0
    top: float = 0
    plot_width: float = 0
    plot_height: float = 0
    x_grid: list[float] = field(default_factory=list)
    y_grid: list[float] = field(default_factory=list)
    words: list[Words] = field(default_factory=list)

    def warped(self, x: Array, y: Array) -> tuple[Array, Array]:
        """With infinite and distant values brought to just outside the plot."""
        return _near(self.panel.x.warp(x), self.x_span), _near(self.panel.y.warp(y), self.y_span)

    def across(self, warped: Array | float) -> Array:
        return np.subtract(warped, self.x_span[0]) * (self.plot_width / (self.x_span[1] - self.x_span[0]))

    def down(self, warped: Array | float) -> Array:
        return np.subtract(warped, self.y_span[1]) * (self.plot_height / (self.y_span[0] - self.y_span[1]))


class Key(NamedTuple):
    x: float
    y: float
    text: str
    colour: str
    kind: Kind
    dashed: bool


@dataclass(frozen=True, eq=False)
class Page:
    """A whole chart, as it is saved: the legend, then each frame with its top left corner."""

    width: float
    height: float
    keys: list[Key]
    frames: list[tuple[float, float, Frame]]


def lay_out(chart: Chart) -> Page:
    count = len(chart.panels)
    columns = min(chart.columns or {1: 1, 2: 2, 4: 2}.get(count, 3), max(PANEL_WIDTHS))
    x_spans = _spans([(p.x, [m.x for m in p.marks if m.fit]) for p in chart.panels], shared=False)
    y_spans = _spans([(p.y, [m.y for m in p.marks if m.fit]) for p in chart.panels], chart.share_y)
    level = chart.share_y and any(panel.title for panel in chart.panels)
    frames = [
        _frame(
            Frame(
                panel,
                _eased(x, panel, panel.x),
                _eased(y[::-1] if len(panel.y.levels) else y, panel, panel.y),
            ),
            columns,
            level,
        )
        for panel, x, y in zip(chart.panels, x_spans, y_spans, strict=True)
    ]
    room = columns * PANEL_WIDTHS[columns]
    rows: list[list[Frame]] = []
    for frame in frames:
        if not rows or sum(other.width for other in rows[-1]) + frame.width > room:
            rows.append([])
        rows[-1].append(frame)
    page_width = max(sum(frame.width for frame in row) for row in rows)
    keys = _keys(chart, page_width)
    top, placed = keys[-1].y + LINE if keys else 0.0, []
    for row in rows:
        placed += [(sum(f.width for f in row[:i]), top, frame) for i, frame in enumerate(row)]
        top += max(frame.height for frame in row)
    return Page(page_width, top, keys, placed)


def _spans(axes: list[tuple[Axis, list[Array]]], shared: bool) -> list[Span]:
    extents = [[values.ravel() for values in own] for _, own in axes]
    if shared:
        pooled = [
            values for (a, _), own in zip(axes, extents, strict=True) if not len(a.levels) for values in own
        ]
        extents = [pooled] * len(axes)
    return [axis.span(own) for (axis, _), own in zip(axes, extents, strict=True)]


def _eased(span: Span, panel: Panel, axis: Axis) -> Span:
    """A point that lies on a given limit would be cut in half."""
    if axis.limits == (None, None) or not any(mark.kind == "points" for mark in panel.marks):
        return span
    room = 0.02 * (span[1] - span[0])
    return span[0] - room, span[1] + room


def _near(values: Array, span: Span) -> Array:
    low, high = sorted(span)
    reach = np.where(np.isinf(values), 0.01, 100) * (high - low)
    return np.clip(values, low - reach, high + reach)


def _keys(chart: Chart, room: float) -> list[Key]:
    keys, x, y = list[Key](), float(EDGE), float(EDGE)
    for label, colour, kind, dashed in chart.keys:
        text = "".join(wrap(label, room - SWATCH - 2 * EDGE, 1))
        if keys and x + SWATCH + width(text) > room:
            x, y = EDGE, y + LINE + 2
        keys.append(Key(x, y, text, colour, kind, dashed))
        x += SWATCH + width(text) + 2 * GAP
    return keys


def _frame(frame: Frame, columns: int, level: bool) -> Frame:
    """With `level` it keeps room for a title, so that its y axis lines up with those that have one."""
    panel, nominal = frame.panel, PANEL_WIDTHS[columns]
    named = [(mark, wrap(mark.label, 0.26 * nominal, 2)) for mark in panel.marks if mark.label]
    named = [(mark, lines) for mark, lines in named if np.isfinite(mark.x + mark.y).any()]
    levels = [wrap(clean(level), min(LEVEL_ROOM, 0.4 * nominal)) for level in panel.y.levels]
    rows = len(levels) * (max(map(len, levels), default=0) * LINE + GAP)
    height = panel.height or (max(rows, min(30 * len(levels), 150), 50) if levels else PLOT_HEIGHTS[columns])
    frame.plot_height = max(height, rows, sum(len(lines) for _, lines in named) * LINE)
    right = max((widest(lines) + GAP + 2 for _, lines in named), default=EDGE + GAP)
    if panel.equal:
        _equalise(frame, nominal - right - 60)

    y_ticks = panel.y.marks((min(frame.y_span), max(frame.y_span)), frame.plot_height, across=False)
    y_words = levels or [[text] for _, text in y_ticks]
    y_label = wrap(clean(panel.y.label), frame.plot_height + LINE)
    frame.left = round(len(y_label) * LINE + GAP + max([18, *map(widest, y_words)]) + GAP + 2)
    frame.plot_width = round(max(nominal - frame.left - right, len(panel.x.levels) * LINE, 0.4 * nominal))
    if levels and len(panel.x.levels):
        frame.plot_width = min(frame.plot_width, WIDEST_CELL * len(panel.x.levels))
    frame.width = frame.left + frame.plot_width + math.floor(right)
    frame.width = nominal if frame.width <= nominal + 1 else frame.width
    if panel.equal:
        _equalise(frame, frame.plot_width, y_too=False)

    title = wrap(panel.title, (frame.width - frame.left - GAP) / 1.08)
    frame.top = EDGE + (max(len(title), 1) * LINE + 2 if title or level else 0)
    frame.words += [
        Words(frame.left, GAP + (i + 0.5) * LINE, line, "start", bold=True) for i, line in enumerate(title)
    ]
    middle = frame.top + frame.plot_height / 2
    frame.words += [Words(2 + (i + 0.5) * LINE, middle, line, upright=True) for i, line in enumerate(y_label)]
    for (at, _), lines in zip(y_ticks, y_words, strict=True):
        colour = INK if levels else DARK_GREY
        frame.words += _stacked(frame.left - GAP, frame.top + float(frame.down(at)), lines, "end", colour)
    frame.y_grid = [at for at, _ in y_ticks] if panel.y.grid else []
    _x_axis(frame, panel.x.marks(frame.x_span, frame.plot_width, across=True))
    _line_labels(frame, named)
    _notes(frame)
    return frame


def _equalise(frame: Frame, plot_width: float, y_too: bool = True) -> None:
    """Widen the spans until a unit is as long on one axis as on the other."""
    (x0, x1), (y0, y1) = frame.x_span, frame.y_span
    unit = max((x1 - x0) / plot_width if y_too else 0, (y1 - y0) / frame.plot_height)
    frame.x_span = ((x0 + x1 - unit * plot_width) / 2, (x0 + x1 + unit * plot_width) / 2)
    frame.y_span = ((y0 + y1 - unit * frame.plot_height) / 2, (y0 + y1 + unit * frame.plot_height) / 2)


def _stacked(x: float, middle: float, lines: list[str], anchor: str, colour: str) -> list[Words]:
    first = middle - (len(lines) - 1) * LINE / 2
    return [Words(x, first + i * LINE, line, anchor, colour) for i, line in enumerate(lines)]


def _x_axis(frame: Frame, ticks: Ticks) -> None:
    axis, below = frame.panel.x, frame.top + frame.plot_height + GAP - 2
    slot = frame.plot_width / max(len(axis.levels), 1)
    levels = len(axis.levels) > 0
    upright = levels and any(
        width(word) > slot - 4 or len(wrap(text, slot - 4, 4)) > 3
        for _, text in ticks
        for word in text.split()
    )
    depth = 0.0
    for at, text in ticks:
        x, colour = frame.left + float(frame.across(at)), INK if levels else DARK_GREY
        if upright:
            lines = wrap(text, LEVEL_ROOM * 0.8, min(3, int(slot // LINE) or 1))
            first = x - (len(lines) - 1) * LINE / 2
            frame.words += [
                Words(first + i * LINE, below + 2, s, "end", colour, True) for i, s in enumerate(lines)
            ]
            depth = max(depth, widest(lines) + 2)
        elif levels or width(text) / 2 <= min(x, frame.width - x):
            lines = wrap(text, slot - 4) if levels else [text]
            frame.words += _stacked(x, below + len(lines) * LINE / 2, lines, "middle", colour)
            depth = max(depth, len(lines) * LINE)
    frame.x_grid = [at for at, _ in ticks] if axis.grid and not levels else []
    label = wrap(clean(axis.label), frame.width - 2 * GAP)
    half = widest(label) / 2 + GAP
    centre = min(max(frame.left + frame.plot_width / 2, half), frame.width - half)
    frame.words += _stacked(centre, below + depth + 3 + len(label) * LINE / 2, label, "middle", INK)
    frame.height = math.ceil(below + depth + len(label) * LINE + EDGE)


def _line_labels(frame: Frame, named: list[tuple[Mark, list[str]]]) -> None:
    """Each by its line's end, moved down and then up until none overlap."""
    ends = []
    for mark, lines in named:
        last = np.argmax(np.where(np.isfinite(mark.x + mark.y), mark.x, -np.inf))
        end = np.nan_to_num(frame.down(frame.warped(mark.x, mark.y)[1][last]), nan=frame.plot_height)
        ends.append((float(end) - len(lines) * LINE / 2, lines, mark.colour))
    ends.sort()
    tops, floor = [], 0.0
    for top, lines, _ in ends:
        tops.append(max(top, floor))
        floor = tops[-1] + len(lines) * LINE
    ceiling = frame.plot_height
    for top, (_, lines, colour) in zip(tops[::-1], ends[::-1], strict=True):
        ceiling = min(top, ceiling - len(lines) * LINE)
        middle = frame.top + ceiling + len(lines) * LINE / 2
        frame.words += _stacked(frame.left + frame.plot_width + GAP - 2, middle, lines, "start", colour)


def _notes(frame: Frame) -> None:
    notes = frame.panel.notes
    if not notes:
        return
    xs, ys = frame.warped(np.array([note.x for note in notes]), np.array([note.y for note in notes]))
    placed = list(zip(notes, frame.across(xs).tolist(), frame.down(ys).tolist(), strict=True))
    taken: list[Box] = [(x - 3, y - 3, x + 3, y + 3) for note, x, y in placed if not note.anchor]
    for note, x, y in placed:
        if not (-GAP <= x <= frame.plot_width + GAP and -GAP <= y <= frame.plot_height + GAP):
            continue
        text = "".join(wrap(note.text, frame.plot_width * (1 if note.anchor else 0.5), 1))
        size = width(text)
        beside = [(GAP, 0, "start"), (-GAP, 0, "end"), (0, -11, "middle"), (0, 11, "middle")]
        for dx, dy, anchor in [(0, 0, note.anchor)] if note.anchor else beside:
            shift = size * {"start": 0, "middle": 0.5, "end": 1}[anchor]
            left = min(max(x + dx - shift, 0), frame.plot_width - size)
            middle = min(max(y + dy, LINE / 2), frame.plot_height - LINE / 2)
            box = (left, middle - 6, left + size, middle + 6)
            if (note.anchor or not dx or left == x + dx - shift) and not any(_meet(box, o) for o in taken):
                taken.append(box)
                frame.words.append(
                    Words(frame.left + left + shift, frame.top + middle, text, anchor, note.colour)
                )
                break


def _meet(a: Box, b: Box) -> bool:
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]
