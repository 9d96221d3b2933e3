"""Values in the plane, as shades with a titled key."""

import re
from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array
from glmflow.report.figures import colours
from glmflow.report.figures.axes import Axis
from glmflow.report.figures.chart import Chart, ColourKey, Panel
from glmflow.report.figures.lettering import clean
from glmflow.report.numbers import significant

DEEPEST = 0.95  # of the shades, so that dots still show on a map
PALEST = 0.06  # of a scale without negatives, so that its lowest cells stand out from the page
PLOT_WIDTHS = {1: 340, 2: 250}  # roughly, by the chart's columns, beside the axis and the key
HEIGHTS = (120, 420)
MOST_CELLS = 80  # along a side
MOST_DOTS = 2000
LEAST_FILLED = 0.15  # of a grid's cells, for places to count as a grid
OVERLAP = 1.08  # of cells, so that no hairline shows between them
LATITUDE = re.compile(r"(decimal)?[._ ]?lat(itude)?([._ ].*)?", re.IGNORECASE)


class Cells(NamedTuple):
    """Places, with the `width` and `height` of a cell about each. Both are 0 for scattered places."""

    east: Array
    north: Array
    width: float
    height: float


def map_panel(
    chart: Chart,
    axes: tuple[Axis, Axis],
    cells: Cells,
    values: Array,
    key_title: object,
    *,
    title: object = "",
    aspect: float | None = 1,
    colour: str = colours.BLUE,
    limits: tuple[float, float] | None = None,
    diverging: bool = False,
) -> Panel:
    """`aspect` is the length of a unit north in units east, or None where the two are not alike.

    The shades run between `limits`, by default those of the values. A `diverging` key is white at zero.
    """
    east, north = cells.east, cells.north
    height = PLOT_WIDTHS.get(chart.columns or 2, 150)
    if aspect is not None:
        ratio = aspect * (np.ptp(north) + cells.height) / (np.ptp(east) + cells.width or 1)
        height = round(float(np.clip(height * ratio, *HEIGHTS)))
    panel = chart.panel(*axes, title, height, equal=aspect is not None)
    panel.aspect = aspect or 1

    finite = values[np.isfinite(values)]
    low, high = limits or ((finite.min(), finite.max()) if len(finite) else (0, 1))
    if diverging:
        high = max(abs(low), abs(high))
        low = -high
    if high - low <= 1e-9 * abs(high):
        low, high = low - (abs(low) / 10 or 1), high + (abs(high) / 10 or 1)

    def shades(own: Array) -> list[str]:
        share = np.clip((own - low) / (high - low), 0, 1)
        return colours.shades(
            DEEPEST * (2 * share - 1 if diverging else PALEST + (1 - PALEST) * share), colour
        )

    steps = 2 * colours.SHADES
    bar = shades(low + (high - low) * (np.arange(steps) + 0.5) / steps)
    panel.key = ColourKey(clean(key_title), float(low), float(high), bar)
    if cells.width:
        across, up = OVERLAP * cells.width / 2, OVERLAP * cells.height / 2
        panel.boxes(east - across, north - up, east + across, north + up, shades(values))
    else:
        size = 9 if len(east) < 300 else 5
        panel.points(east, north, colours.GREY, size + 1.5, 1)
        panel.points(east, north, shades(values), size, 1)
    if diverging and len(finite):  # in greyscale, the two ends of the key look alike
        for at, sign in ((np.nanargmax(values), 1), (np.nanargmin(values), -1)):
            if sign * values[at] > 0:
                ink = colours.WHITE if sign * values[at] > 0.7 * high else colours.INK
                panel.text(east[at], north[at], ("+" if sign > 0 else "") + significant(values[at], 2), ink)
    return panel


def aspect_of(name: str, north: Array) -> float:
    """For coordinates in one unit, the second of which is `name`. Degrees east shrink towards a pole."""
    if not (LATITUDE.fullmatch(name) and np.abs(north).max() < 90):
        return 1
    return float(1 / np.cos(np.radians((north.min() + north.max()) / 2)))


def pooled(east: Array, north: Array, *values: Array, aspect: float = 1) -> tuple[Cells, list[Array]]:
    """A grid keeps its cells, and a few scattered places stay dots. Rows in one cell give it their mean."""
    steps = _grid_steps(east, north)
    if steps is None:
        places, which = np.unique(east + 1j * north, return_inverse=True)
        if len(places) <= MOST_DOTS:
            return Cells(places.real, places.imag, 0, 0), [_means(which, own) for own in values]
        side = max(np.ptp(east), aspect * np.ptp(north)) / min(MOST_CELLS, np.sqrt(len(places)) / 2)
        steps = side, side / aspect
    codes, centres, sizes = [], [], []
    for axis, step in zip((east, north), steps, strict=True):
        own = np.rint((axis - axis.min()) / step).astype(np.intp)
        merged = int(own.max()) // (MOST_CELLS + 1) + 1
        codes.append(own // merged)
        centres.append(axis.min() + step * (merged * np.arange(codes[-1].max() + 1) + (merged - 1) / 2))
        sizes.append(float(step * merged))
    filled, which = np.unique(codes[0] * len(centres[1]) + codes[1], return_inverse=True)
    column, row = np.divmod(filled, len(centres[1]))
    return Cells(centres[0][column], centres[1][row], *sizes), [_means(which, own) for own in values]


def _grid_steps(east: Array, north: Array) -> tuple[float, float] | None:
    """The spacing of each coordinate, if the places lie on a grid and fill enough of it."""
    steps, cells = [], 1.0
    for axis in (east, north):
        gaps = np.diff(np.unique(axis))
        if len(gaps) < 2:
            return None
        multiples = np.rint(gaps / gaps.min())
        step = gaps.sum() / multiples.sum()
        if np.abs(gaps / step - multiples).max() > 0.2:
            return None
        steps.append(float(step))
        cells *= multiples.sum() + 1
    return (steps[0], steps[1]) if len(east) >= LEAST_FILLED * cells else None


def _means(which: np.ndarray, values: Array) -> Array:
    is_known = np.isfinite(values)
    with np.errstate(invalid="ignore"):
        return np.bincount(which, np.where(is_known, values, 0)) / np.bincount(which, is_known)
