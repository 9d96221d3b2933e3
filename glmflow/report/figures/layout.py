"""Where everything in a chart goes on the page, in pixels from the top left."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from glmflow.arrays import Array
from glmflow.report.figures.annotations import place_line_labels, place_notes, wrapped_line_labels
from glmflow.report.figures.axes import Axis
from glmflow.report.figures.chart import Chart, Kind, Panel
from glmflow.report.figures.colour_keys import key_room, place_key
from glmflow.report.figures.colours import DARK_GREY, INK
from glmflow.report.figures.edges import RowLabel, mark_edges, row_notes
from glmflow.report.figures.lettering import LINE, clean, widest, width, wrap
from glmflow.report.figures.placed import GAP, PlacedPanel, Span, Words, stacked
from glmflow.report.figures.symbols import Shape

# By the number of columns. The widest is still legible when a phone shrinks it.
PANEL_WIDTHS = {1: 480, 2: 392, 3: 260, 4: 195}
PLOT_HEIGHTS = {1: 250, 2: 210, 3: 150, 4: 120}
USUAL_COLUMNS = {1: 1, 2: 2, 4: 2}  # by the number of panels; any other number gets three
EDGE = 10
LEVEL_ROOM = 190  # the widest line of a level's name
WIDEST_CELL = 70
MAP_MARGIN = 76  # at most, for a map's axis of northings
SWATCH = 26
BOLD = 1.08  # how much wider bold text is


class Key(NamedTuple):
    x: float
    y: float
    text: str
    colour: str
    kind: Kind
    dashes: tuple[int, ...]
    shape: Shape


@dataclass(frozen=True, eq=False)
class Page:
    """A whole chart, as it is saved: the legend, then the rows of panels."""

    chart: Chart
    width: float
    height: float
    keys: list[Key]
    rows: list[list[PlacedPanel]]

    @property
    def panels(self) -> list[PlacedPanel]:
        return [placed for row in self.rows for placed in row]

    @property
    def extreme_rows(self) -> list[int]:
        """Those that each panel puts first, then its second, and so on."""
        ranked = [
            (rank, row)
            for placed in self.panels
            for rank, row in enumerate(dict.fromkeys([*placed.far_rows, *placed.panel.extremes]))
        ]
        return list(dict.fromkeys(row for _, row in sorted(ranked, key=lambda one: one[0])))


def lay_out(chart: Chart, label: RowLabel = "row {}".format) -> Page:
    columns = min(chart.columns or USUAL_COLUMNS.get(len(chart.panels), 3), max(PANEL_WIDTHS))
    # Panels on one y axis line up only if all keep room for a title.
    title_room = (chart.share_y or chart.aligned) and any(panel.title for panel in chart.panels)
    panels = [PlacedPanel(panel, _x_span(panel), _y_span(panel, chart)) for panel in chart.panels]
    for placed in panels:
        _arrange(placed, columns, title_room)
        mark_edges(placed)
        place_notes(placed, [*placed.panel.notes, *(row_notes(placed, label) if chart.labels_rows else ())])

    rows = _in_rows(panels, room=columns * PANEL_WIDTHS[columns])
    page_width = max(sum(placed.width for placed in row) for row in rows)
    keys = _keys(chart, page_width)
    top = keys[-1].y + LINE if keys else 0.0
    for row in rows:
        left: float = 0
        for placed in row:
            placed.corner = (left, top)
            left += placed.width
        top += max(placed.height for placed in row)
    return Page(chart, page_width, top, keys, rows)


def _in_rows(panels: list[PlacedPanel], room: float) -> list[list[PlacedPanel]]:
    rows: list[list[PlacedPanel]] = []
    for placed in panels:
        if not rows or sum(other.width for other in rows[-1]) + placed.width > room:
            rows.append([])
        rows[-1].append(placed)
    return rows


def _x_span(panel: Panel) -> Span:
    extents = [mark.x.ravel() for mark in panel.marks if mark.fit]
    return _eased(panel.x.span(extents), panel, panel.x)


def _y_span(panel: Panel, chart: Chart) -> Span:
    sharing = [other for other in chart.panels if not len(other.y.levels)] if chart.share_y else [panel]
    extents: list[Array] = [mark.y.ravel() for other in sharing for mark in other.marks if mark.fit]
    low, high = panel.y.span(extents)
    first_level_on_top = len(panel.y.levels) > 0
    return _eased((high, low) if first_level_on_top else (low, high), panel, panel.y)


def _eased(span: Span, panel: Panel, axis: Axis) -> Span:
    """A point that lies on a given limit would be cut in half."""
    if axis.limits == (None, None) or not any(mark.kind == "points" for mark in panel.marks):
        return span
    room = 0.02 * (span[1] - span[0])
    return span[0] - room, span[1] + room


def _keys(chart: Chart, room: float) -> list[Key]:
    keys: list[Key] = []
    x = y = float(EDGE)
    for label, colour, kind, dashes, shape in chart.keys:
        text = "".join(wrap(label, room - SWATCH - 2 * EDGE, 1))
        if keys and x + SWATCH + width(text) > room:
            x = EDGE
            y += LINE + 2
        keys.append(Key(x, y, text, colour, kind, dashes, shape))
        x += SWATCH + width(text) + 2 * GAP
    return keys


def _arrange(placed: PlacedPanel, columns: int, title_room: bool) -> None:
    """Size the plot and its margins to hold their words, and then place those."""
    panel = placed.panel
    nominal = PANEL_WIDTHS[columns]
    line_labels = wrapped_line_labels(panel, room=0.26 * nominal)
    levels = [wrap(clean(level), min(LEVEL_ROOM, 0.4 * nominal)) for level in panel.y.levels]

    labels_height = LINE * sum(len(lines) for _, lines in line_labels)
    placed.plot_height = max(_plot_height(panel, levels, columns), labels_height)
    right = max((widest(lines) + GAP + 2 for _, lines in line_labels), default=EDGE + GAP)
    right = max(right, key_room(placed))
    needed = placed.x_span
    if panel.equal:
        _equalise(placed, nominal - right - MAP_MARGIN)
    _measure_y_axis(placed, levels)
    _set_width(placed, nominal, right)
    if panel.equal:
        filled = (
            placed.plot_height
            / panel.aspect
            * (needed[1] - needed[0])
            / (placed.y_span[1] - placed.y_span[0])
        )
        placed.plot_width = min(placed.plot_width, round(max(filled, 0.3 * nominal)))
        _equalise(placed, placed.plot_width, y_too=False)

    _place_title(placed, title_room)
    _place_y_axis(placed)
    _place_x_axis(placed)
    place_line_labels(placed, line_labels)
    place_key(placed)


def _plot_height(panel: Panel, levels: list[list[str]], columns: int) -> float:
    if not levels:
        return panel.height or PLOT_HEIGHTS[columns]
    needed = len(levels) * (max(map(len, levels)) * LINE + GAP)
    comfortable = max(min(30 * len(levels), 150), 50)
    return max(panel.height or comfortable, needed)


def _measure_y_axis(placed: PlacedPanel, levels: list[list[str]]) -> None:
    axis = placed.panel.y
    ticks = axis.marks((min(placed.y_span), max(placed.y_span)), placed.plot_height, across=False)
    texts = levels or [[text] for _, text in ticks]
    placed.y_ticks = [(at, lines) for (at, _), lines in zip(ticks, texts, strict=True)]
    placed.y_grid = [at for at, _ in ticks] if axis.grid else []
    placed.y_label = wrap(clean(axis.label), placed.plot_height + LINE)
    ticks_width = max([18, *map(widest, texts)])
    placed.left = round(len(placed.y_label) * LINE + GAP + ticks_width + GAP + 2)


def _set_width(placed: PlacedPanel, nominal: int, right: float) -> None:
    x_levels = len(placed.panel.x.levels)
    placed.plot_width = round(max(nominal - placed.left - right, x_levels * LINE, 0.4 * nominal))
    if x_levels and len(placed.panel.y.levels):
        placed.plot_width = min(placed.plot_width, WIDEST_CELL * x_levels)
    needed = placed.left + placed.plot_width + math.floor(right)
    placed.width = nominal if needed <= nominal + 1 else needed


def _equalise(placed: PlacedPanel, plot_width: float, y_too: bool = True) -> None:
    """Widen the spans until a unit is as long on one axis as on the other."""
    x0, x1 = placed.x_span
    y0, y1 = placed.y_span
    height = placed.plot_height / placed.panel.aspect
    unit = max((x1 - x0) / plot_width if y_too else 0, (y1 - y0) / height)
    placed.x_span = ((x0 + x1 - unit * plot_width) / 2, (x0 + x1 + unit * plot_width) / 2)
    placed.y_span = ((y0 + y1 - unit * height) / 2, (y0 + y1 + unit * height) / 2)


def _place_title(placed: PlacedPanel, title_room: bool) -> None:
    placed.title = wrap(placed.panel.title, (placed.width - placed.left - GAP) / BOLD)
    placed.top = EDGE
    if placed.title or title_room:
        placed.top += max(len(placed.title), 1) * LINE + 2
    for i, line in enumerate(placed.title):
        placed.words.append(Words(placed.left, GAP + (i + 0.5) * LINE, line, "start", bold=True))


def _place_y_axis(placed: PlacedPanel) -> None:
    middle = placed.top + placed.plot_height / 2
    for i, line in enumerate(placed.y_label):
        placed.words.append(Words(2 + (i + 0.5) * LINE, middle, line, upright=True))
    colour = tick_colour(placed.panel.y)
    for at, lines in placed.y_ticks:
        placed.words += stacked(placed.left - GAP, placed.top + float(placed.down(at)), lines, "end", colour)


def _place_x_axis(placed: PlacedPanel) -> None:
    axis = placed.panel.x
    ticks = axis.marks(placed.x_span, placed.plot_width, across=True)
    if len(axis.levels):
        slot = placed.plot_width / len(axis.levels)
        placed.upright_ticks = any(_is_cramped(text, slot - 4) for _, text in ticks)
        if placed.upright_ticks:
            most_lines = min(3, int(slot // LINE) or 1)
            placed.x_ticks = [(at, wrap(text, LEVEL_ROOM * 0.8, most_lines)) for at, text in ticks]
        else:
            placed.x_ticks = [(at, wrap(text, slot - 4)) for at, text in ticks]
    else:
        placed.x_ticks = [(at, [text]) for at, text in ticks if _stays_inside(placed, at, text)]
        placed.x_grid = [at for at, _ in ticks] if axis.grid else []

    below = placed.top + placed.plot_height + GAP - 2
    below += _place_x_ticks(placed, below)
    placed.x_label = wrap(clean(axis.label), placed.width - 2 * GAP)
    half = widest(placed.x_label) / 2 + GAP
    centre = min(max(placed.left + placed.plot_width / 2, half), placed.width - half)
    label_height = len(placed.x_label) * LINE
    placed.words += stacked(centre, below + 3 + label_height / 2, placed.x_label, "middle", INK)
    placed.height = math.ceil(below + label_height + EDGE)


def _is_cramped(level: str, room: float) -> bool:
    return any(width(word) > room for word in level.split()) or len(wrap(level, room, 4)) > 3


def _stays_inside(placed: PlacedPanel, at: float, text: str) -> bool:
    x = placed.left + float(placed.across(at))
    return width(text) / 2 <= min(x, placed.width - x)


def _place_x_ticks(placed: PlacedPanel, below: float) -> float:
    """Returns the height that they take."""
    colour = tick_colour(placed.panel.x)
    depth = 0.0
    for at, lines in placed.x_ticks:
        x = placed.left + float(placed.across(at))
        if placed.upright_ticks:
            first = x - (len(lines) - 1) * LINE / 2
            for i, line in enumerate(lines):
                placed.words.append(Words(first + i * LINE, below + 2, line, "end", colour, upright=True))
            depth = max(depth, widest(lines) + 2)
        else:
            placed.words += stacked(x, below + len(lines) * LINE / 2, lines, "middle", colour)
            depth = max(depth, len(lines) * LINE)
    return depth


def tick_colour(axis: Axis) -> str:
    return INK if len(axis.levels) else DARK_GREY
