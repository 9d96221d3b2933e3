"""A laid-out chart as SVG, for the page.

matplotlib could write it, but takes some forty times as long, which every report would pay. This SVG also
has a separate element for each panel, so that panels stack on a phone, and no ids, so that any number of
figures can share a page. Its colours are those for paper; `figure.css` turns them for the dark theme.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from glmflow.arrays import Index
from glmflow.report.figures.chart import Chart, Mark
from glmflow.report.figures.edges import is_off_scale
from glmflow.report.figures.layout import Key, Page
from glmflow.report.figures.named_rows import RowNames
from glmflow.report.figures.placed import PlacedPanel, Words
from glmflow.report.figures.symbols import OUTLINES, Shape
from glmflow.report.templating import macros

FINE = 4  # marks are placed on a grid of this many steps to the pixel, so that they are whole numbers
BASELINE = 4.2  # below the middle of a line of text
OVERHANG = 0.02  # of a plot's side: marks that reach no further need no clipping, which is slow to draw
KEY_SYMBOL = 9


class Path(NamedTuple):
    """`rows` has the script's token for each point, in the order of `d`."""

    d: str
    rows: str = ""


@dataclass(frozen=True, eq=False)
class Figure:
    """A chart with its name and caption. `{{ figure }}` shows it in a template, over its `extremes`."""

    name: str
    page: Page
    caption: object
    row_names: RowNames | None = None
    extremes: object = ""

    @property
    def chart(self) -> Chart:
        return self.page.chart

    @cached_property
    def panels(self) -> list[tuple[float, float, float, float, Markup]]:
        """The left, top, width, height and content of each panel."""
        return [
            (*placed.corner, placed.width, placed.height, _content(placed, self.row_names))
            for placed in self.page.panels
        ]

    @property
    def _keys(self) -> list[tuple[Key, str]]:
        return [(key, _symbol(key.shape, FINE * KEY_SYMBOL)) for key in self.page.keys]

    def __html__(self) -> str:
        rows = [mark.rows for panel in self.chart.panels for mark in panel.marks if mark.rows is not None]
        names = None
        if rows and self.row_names:
            names = self.row_names.key(np.unique(np.concatenate(rows)), self.page.extreme_rows)
        return str(macros("figure.html").inline(self, self._keys, names))

    def svg(self) -> bytes:
        return str(macros("figure.html").file(self, self._keys)).encode()


def _content(placed: PlacedPanel, names: RowNames | None) -> Markup:
    width = round(FINE * placed.plot_width)
    height = round(FINE * placed.plot_height)
    grid = [f"M{FINE * placed.across(at):.0f} 0v{height}" for at in placed.x_grid]
    grid += [f"M0 {FINE * placed.down(at):.0f}h{width}" for at in placed.y_grid]
    shown = [_in_view(mark, placed) for mark in (*placed.panel.marks, *placed.edge_marks)]
    marks = [
        (
            mark.kind if mark.shape == "circle" else "area",
            mark.colour,
            FINE * mark.size,
            mark.opacity,
            " ".join(str(FINE * length) for length in mark.dashes),
            paths,
        )
        for mark in shown
        if (paths := _paths(mark, placed, names))
    ]
    words = [_on_baseline(line) for line in placed.words]
    box = (placed.left, placed.top, placed.plot_width, placed.plot_height)
    is_clipped = any(_overhangs(mark, placed) for mark in shown)
    return Markup(
        macros("figure.html").panel(box, FINE, "".join(grid), marks, words, placed.key_boxes, is_clipped)
    )


def _in_view(mark: Mark, placed: PlacedPanel) -> Mark:
    """Without the points off the scale, for which triangles stand."""
    return mark.take(~is_off_scale(*placed.shares(mark.x, mark.y))) if mark.kind == "points" else mark


def _overhangs(mark: Mark, placed: PlacedPanel) -> bool:
    return mark.kind != "points" and any(
        (np.abs(own - 0.5) > 0.5 + OVERHANG).any() for own in placed.shares(mark.x, mark.y)
    )


def _on_baseline(words: Words) -> Words:
    if words.upright:
        return words._replace(x=round(words.x + BASELINE, 1), y=round(words.y, 1))
    return words._replace(x=round(words.x, 1), y=round(words.y + BASELINE, 1))


def _paths(mark: Mark, placed: PlacedPanel, names: RowNames | None) -> list[Path]:
    x, y = placed.warped(mark.x, mark.y)
    places = np.vstack([FINE * placed.across(x), FINE * placed.down(y)])
    known = ~np.isnan(places).any(axis=0)
    points = np.rint(places[:, known]).astype(np.int64)
    if not points.size:
        return []
    if mark.kind == "points":
        tokens = names.tokens(mark.rows[known]) if names and mark.rows is not None else []
        return _dots(mark, points, tokens)
    if mark.kind == "segments":
        return [Path(_repeated("M%d %dL%d %d", points[[0, 2, 1, 3]]))]
    if mark.kind == "boxes":
        return [Path(_repeated("M%d %dH%dV%dH%dz", points[[0, 2, 1, 3, 0]]))]
    if mark.kind == "area":
        return [Path("M" + _repeated("%d %d ", points) + "z")]
    runs = np.split(points, np.flatnonzero(np.diff(np.flatnonzero(known)) > 1) + 1, axis=1)
    return [Path("".join("M" + _repeated("%d %d ", run) for run in runs))]


def _dots(mark: Mark, points: np.ndarray, tokens: list[str]) -> list[Path]:
    """Each is a step from the last. A path does not darken itself, so neighbours go in different ones."""
    order: Index = np.lexsort((points[1], points[0] // (4 * FINE)))
    count = min(1 if mark.opacity == 1 else 4, len(order))
    pattern = "m%d %d" + _symbol(mark.shape, FINE * mark.size)
    return [
        Path(
            _repeated(pattern, np.diff(points[:, layer], prepend=0)),
            " ".join(tokens[at] for at in layer.tolist()) if tokens else "",
        )
        for layer in (order[first::count] for first in range(count))
    ]


def _symbol(shape: Shape, size: float) -> str:
    """From its centre and back there. A circle is the round cap of a stroke that has no length."""
    if shape == "circle":
        return "h0"
    outline = OUTLINES[shape]
    corners = np.rint(np.multiply([*outline, outline[0]], (size / 2, -size / 2))).astype(np.int64)
    steps = np.diff(corners, axis=0, prepend=0).ravel().tolist()
    return "l" + " ".join(map(str, steps)).replace(" -", "-") + "z"


def _repeated(pattern: str, columns: np.ndarray) -> str:
    return pattern * len(columns.T) % tuple(columns.T.ravel().tolist())
