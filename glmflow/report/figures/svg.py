"""A laid-out chart as SVG, for the page.

matplotlib could write it, but takes some forty times as long, which every report would pay. This SVG also
has a separate element for each panel, so that panels stack on a phone, and no ids, so that any number of
figures can share a page.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from markupsafe import Markup

from glmflow.report.figures.chart import Chart, Mark
from glmflow.report.figures.layout import Page, lay_out
from glmflow.report.figures.placed import PlacedPanel, Words
from glmflow.report.templating import macros

FINE = 4  # marks are placed on a grid of this many steps to the pixel, so that they are whole numbers
BASELINE = 4.2  # below the middle of a line of text


@dataclass(frozen=True, eq=False)
class Figure:
    """A chart with its name and caption. `{{ figure }}` shows it in a template."""

    name: str
    chart: Chart
    caption: object

    @cached_property
    def page(self) -> Page:
        return lay_out(self.chart)

    @cached_property
    def panels(self) -> list[tuple[float, float, float, float, Markup]]:
        """The left, top, width, height and content of each panel."""
        return [
            (*placed.corner, placed.width, placed.height, _content(placed)) for placed in self.page.panels
        ]

    def __html__(self) -> str:
        return str(macros("figure.html").inline(self.name, self.caption, self.page.keys, self.panels))

    def svg(self) -> bytes:
        page = self.page
        return str(macros("figure.html").file(page.width, page.height, page.keys, self.panels)).encode()


def _content(placed: PlacedPanel) -> Markup:
    width = round(FINE * placed.plot_width)
    height = round(FINE * placed.plot_height)
    grid = [f"M{FINE * placed.across(at):.0f} 0v{height}" for at in placed.x_grid]
    grid += [f"M0 {FINE * placed.down(at):.0f}h{width}" for at in placed.y_grid]
    marks = [
        (mark.kind, mark.colour, FINE * mark.size, mark.opacity, mark.dashed, paths)
        for mark in placed.panel.marks
        if (paths := _paths(mark, placed))
    ]
    words = [_on_baseline(line) for line in placed.words]
    box = (placed.left, placed.top, placed.plot_width, placed.plot_height)
    return Markup(macros("figure.html").panel(box, FINE, "".join(grid), marks, words, placed.key_boxes))


def _on_baseline(words: Words) -> Words:
    if words.upright:
        return words._replace(x=round(words.x + BASELINE, 1), y=round(words.y, 1))
    return words._replace(x=round(words.x, 1), y=round(words.y + BASELINE, 1))


def _paths(mark: Mark, placed: PlacedPanel) -> list[str]:
    x, y = placed.warped(mark.x, mark.y)
    places = np.vstack([FINE * placed.across(x), FINE * placed.down(y)])
    known = ~np.isnan(places).any(axis=0)
    points = np.rint(places[:, known]).astype(np.int64)
    if not points.size:
        return []
    if mark.kind == "points":
        return _dots(points, layers=1 if mark.opacity == 1 else 4)
    if mark.kind == "segments":
        return [_repeated("M%d %dL%d %d", points[[0, 2, 1, 3]])]
    if mark.kind == "boxes":
        return [_repeated("M%d %dH%dV%dH%dz", points[[0, 2, 1, 3, 0]])]
    if mark.kind == "area":
        return ["M" + _repeated("%d %d ", points) + "z"]
    runs = np.split(points, np.flatnonzero(np.diff(np.flatnonzero(known)) > 1) + 1, axis=1)
    return ["".join("M" + _repeated("%d %d ", run) for run in runs)]


def _dots(points: np.ndarray, layers: int) -> list[str]:
    """A dot is a stroke of no length. A path does not darken itself, so neighbours go in different ones."""
    points = points[:, np.lexsort((points[1], points[0] // (4 * FINE)))]
    own = [points[:, layer::layers] for layer in range(min(layers, points.shape[1]))]
    return [_repeated("m%d %dh0", np.diff(layer, prepend=0)) for layer in own]


def _repeated(pattern: str, columns: np.ndarray) -> str:
    return pattern * len(columns.T) % tuple(columns.T.ravel().tolist())
