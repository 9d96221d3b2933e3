"""What lies off a panel's scale gets a triangle at the edge, and extreme rows get their names."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.report.figures.chart import Mark, Note
from glmflow.report.figures.colours import DARK_GREY
from glmflow.report.figures.placed import PlacedPanel
from glmflow.report.figures.symbols import Shape

TRIANGLE = 7  # pixels across
MOST_LABELLED = 3  # in a panel

RowLabel = Callable[[int], str]


def mark_edges(placed: PlacedPanel) -> None:
    """Fills `edge_marks`, and `far_rows` with the furthest first."""
    rows, distances = [np.zeros(0, np.intp)], [np.zeros(0)]
    for mark in placed.panel.marks:
        if not mark.is_tracked:
            continue
        x, y = (own.ravel() for own in placed.shares(mark.x, mark.y))
        beyond = np.maximum(np.abs(x - 0.5), np.abs(y - 0.5)) - 0.5
        is_far = is_off_scale(x, y)
        placed.edge_marks += _triangles(placed, mark, x, y, is_far)
        if mark.kind != "points":
            placed.has_cut_intervals |= bool(is_far.any())
        elif mark.rows is not None:
            placed.has_far_points |= bool(is_far.any())
            rows.append(mark.rows[is_far])
            distances.append(beyond[is_far])
    order = np.argsort(-np.concatenate(distances), kind="stable")
    placed.far_rows = [row for row in np.concatenate(rows)[order].tolist() if row]


def is_off_scale(x: Array, y: Array) -> Mask:
    """Of places given as shares of the plot's sides."""
    return np.asarray(np.maximum(np.abs(x - 0.5), np.abs(y - 0.5)) > 0.5 + 1e-9)


def _triangles(placed: PlacedPanel, mark: Mark, x: Array, y: Array, is_far: Mask) -> list[Mark]:
    if not is_far.any():
        return []
    inset_x, inset_y = (0.5 * TRIANGLE / side for side in (placed.plot_width, placed.plot_height))
    across, up = placed.at_shares(x.clip(inset_x, 1 - inset_x), y.clip(inset_y, 1 - inset_y))
    is_level = (y >= 0) & (y <= 1)
    sides: dict[Shape, Mask] = {
        "up": y > 1,
        "down": y < 0,
        "right": is_level & (x > 1),
        "left": is_level & (x < 0),
    }
    triangle = Mark("points", across, up, mark.colour, TRIANGLE, rows=mark.rows)
    return [
        replace(triangle.take(is_far & own), shape=shape)
        for shape, own in sides.items()
        if (is_far & own).any()
    ]


def row_notes(placed: PlacedPanel, label: RowLabel) -> list[Note]:
    """For the rows off the scale, and then for those that the panel names as extreme."""
    notes = []
    far = placed.far_rows if len(placed.far_rows) <= MOST_LABELLED else placed.far_rows[:1]  # or they jostle
    for row in list(dict.fromkeys([*far, *placed.panel.extremes]))[:MOST_LABELLED]:
        for mark in (*placed.edge_marks, *placed.panel.marks):
            found: Index = np.flatnonzero(mark.rows == row) if mark.rows is not None else np.zeros(0, np.intp)
            if len(found):
                notes.append(Note(mark.x[found[0]], mark.y[found[0]], label(row), DARK_GREY, None))
                break
    return notes
