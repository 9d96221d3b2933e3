"""Placing the labels of lines and the notes on points, so that none covers another."""

from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array
from glmflow.report.figures.chart import Mark, Note, Panel
from glmflow.report.figures.lettering import LINE, width, wrap
from glmflow.report.figures.placed import GAP, Callout, PlacedPanel, Words, stacked

# Where a note is tried, in order: pixels right and down of its point, and its anchor.
BESIDE = [(GAP, 0, "start"), (-GAP, 0, "end"), (0, -11, "middle"), (0, 11, "middle")]
BESIDE += [(3, 10, "start"), (-3, -10, "end"), (3, -10, "start"), (-3, 10, "end")]
UNDERLINE = 28  # the length of the sample of a dashed line under its label
LEFT_OF_ANCHOR = {"start": 0, "middle": 0.5, "end": 1}  # the share of a text's width

LineLabels = list[tuple[Mark, list[str]]]


class Bounds(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def meets(self, other: "Bounds") -> bool:
        across = self.left < other.right and other.left < self.right
        return across and self.top < other.bottom and other.top < self.bottom

    def count_covered(self, dots: Array) -> int:
        x, y = dots
        return int(
            np.sum((self.left - 2 < x) & (x < self.right + 2) & (self.top - 2 < y) & (y < self.bottom + 2))
        )


def wrapped_line_labels(panel: Panel, room: float) -> LineLabels:
    labelled = [mark for mark in panel.marks if mark.label and np.isfinite(mark.x + mark.y).any()]
    return [(mark, wrap(mark.label, room, 2)) for mark in labelled]


def place_line_labels(placed: PlacedPanel, labels: LineLabels) -> None:
    """Each by its line's end, moved down and then up until none overlap."""
    wanted = []
    for mark, lines in labels:
        end = _end_of(mark, placed)
        top = float(placed.down(end)) - len(lines) * LINE / 2
        wanted.append((top, lines, mark, end))
    wanted.sort(key=lambda one: one[:2])

    tops = []
    floor = 0.0
    for top, lines, _, _ in wanted:
        tops.append(max(top, floor))
        floor = tops[-1] + len(lines) * LINE

    ceiling = placed.plot_height
    margin = placed.left + placed.plot_width + GAP - 2
    for top, (_, lines, mark, end) in zip(reversed(tops), reversed(wanted), strict=True):
        colour = mark.colour
        ceiling = min(top, ceiling - len(lines) * LINE)
        middle = ceiling + len(lines) * LINE / 2
        placed.words += stacked(margin, placed.top + middle, lines, "start", colour)
        if any(other.dashes for other, _ in labels):
            _underline(placed, margin, placed.top + ceiling + len(lines) * LINE - 1.5, mark)
        in_view = float(np.clip(end, min(placed.y_span), max(placed.y_span)))
        down = middle - float(placed.down(in_view))
        placed.callouts.append(Callout(None, in_view, GAP - 2, down, lines, "start", colour))


def _underline(placed: PlacedPanel, left: float, top: float, line: Mark) -> None:
    """In the line's own dashes, which tell whose label it is where colours cannot."""
    edges = np.minimum(np.cumsum([0, *(line.dashes or (UNDERLINE, 0)) * UNDERLINE]), UNDERLINE).tolist()
    for start, stop in zip(edges[::2], edges[1::2], strict=False):
        if stop > start:
            placed.key_boxes.append((left + start, round(top, 1), stop - start, 1.5, line.colour))


def _end_of(line: Mark, placed: PlacedPanel) -> float:
    """The warped height of a line's right end, or the bottom of the plot if that cannot be shown."""
    last = np.argmax(np.where(np.isfinite(line.x + line.y), line.x, -np.inf))
    _, heights = placed.warped(line.x, line.y)
    return float(np.nan_to_num(heights[last], nan=placed.y_span[0]))


def place_notes(placed: PlacedPanel, notes: list[Note]) -> None:
    """In order. A note that finds no room is left out."""
    if not notes:
        return
    xs, ys = placed.warped(np.array([note.x for note in notes]), np.array([note.y for note in notes]))
    pixels = list(zip(placed.across(xs).tolist(), placed.down(ys).tolist(), strict=True))
    points = [at for note, at in zip(notes, pixels, strict=True) if not note.anchor]
    taken = [Bounds(x - 3, y - 3, x + 3, y + 3) for x, y in points]
    dots = _dots(placed) if points else np.zeros((2, 0))
    for note, warped_x, warped_y, (x, y) in zip(notes, xs.tolist(), ys.tolist(), pixels, strict=True):
        in_view = -GAP <= x <= placed.plot_width + GAP and -GAP <= y <= placed.plot_height + GAP
        if not in_view or not (found := _free_place(placed, note, x, y, taken, dots)):
            continue
        words, bounds = found
        taken.append(bounds)
        placed.words.append(words._replace(x=placed.left + words.x, y=placed.top + words.y))
        placed.callouts.append(
            Callout(warped_x, warped_y, words.x - x, words.y - y, [words.text], words.anchor, note.colour)
        )


def _dots(placed: PlacedPanel) -> Array:
    """(2, points), in pixels."""
    marks = [mark for mark in (*placed.panel.marks, *placed.edge_marks) if mark.kind == "points"]
    x, y = placed.warped(*np.hstack([np.zeros((2, 0)), *([mark.x, mark.y] for mark in marks)]))
    return np.array([placed.across(x), placed.down(y)])


def _free_place(
    placed: PlacedPanel, note: Note, x: float, y: float, taken: list[Bounds], dots: Array
) -> tuple[Words, Bounds] | None:
    """The free place that covers the fewest `dots`, in pixels from the plot's top left corner."""
    free = []
    text = "".join(wrap(note.text, placed.plot_width * (1 if note.anchor else 0.7), 1))
    size = width(text)
    for right, down, anchor in [(0, 0, note.anchor)] if note.anchor else BESIDE:
        shift = size * LEFT_OF_ANCHOR[anchor]
        wanted = x + right - shift
        left = min(max(wanted, 0), placed.plot_width - size)
        middle = min(max(y + down, LINE / 2), placed.plot_height - LINE / 2)
        bounds = Bounds(left, middle - 6, left + size, middle + 6)
        pushed_onto_its_point = right != 0 and left != wanted
        if not pushed_onto_its_point and not any(bounds.meets(other) for other in taken):
            free.append((Words(left + shift, middle, text, anchor, note.colour), bounds))
    return min(free, key=lambda place: place[1].count_covered(dots), default=None)
