"""Each smooth of a model: a curve over its partial residuals, or a map."""

import re
from dataclasses import dataclass

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.inference.effects.far_values import held_range
from glmflow.model.record import Record
from glmflow.number_text import number_label
from glmflow.report.arrays import ColumnArrays
from glmflow.report.effects.described import value_text
from glmflow.report.figures import Axis, Chart, colours
from glmflow.report.figures.effect_scales import POINTS_REACH, TAIL
from glmflow.report.figures.maps import Cells, aspect_of, map_panel
from glmflow.report.figures.svg import Figure
from glmflow.report.source import Source
from glmflow.report.text import Phrase

# Two axes are drawn to one scale if their ranges are within this factor; more, if they should share a unit.
ALIKE, ALIKE_COORDINATES = 2, 20
NORTH = re.compile(r"y|.*north.*|.*utm.*", re.IGNORECASE)


@dataclass(frozen=True)
class SmoothPanel(Record, frame="smooth_panels"):
    """`y` is empty for a curve. Other texts are empty where they do not apply.

    A map may be cut at `z_value` of a third variable. A panel with `groups` has a line for each of them.
    """

    panel: int
    model: str
    term: str
    x: str
    y: str
    z: str
    z_value: float | None
    by: str
    level: str
    groups: str
    is_straight: bool
    is_isotropic: bool
    has_undrawn_levels: bool
    x_is_date: bool
    y_is_date: bool
    z_is_date: bool

    @property
    def is_slope(self) -> bool:
        """Whether the curve multiplies a number, and so has units of its own."""
        return bool(self.by) and not self.level


@dataclass(frozen=True, eq=False)
class SmoothCurves(ColumnArrays, frame="smooth_curves"):
    panel: Index
    x: Array
    estimate: Array
    conf_low: Array
    conf_high: Array
    line: Array


@dataclass(frozen=True, eq=False)
class SmoothMaps(ColumnArrays, frame="smooth_maps"):
    panel: Index
    x: Array
    y: Array
    estimate: Array


@dataclass(frozen=True, eq=False)
class SmoothPoints(ColumnArrays, frame="smooth_points"):
    """Partial residuals, each pooled over so many `rows`; or on a map, where the rows lie."""

    panel: Index
    x: Array
    y: Array
    rows: Array
    row: Index


def curves_figure(source: Source, model: str, panels: list[SmoothPanel]) -> Figure | None:
    words = source.wording("smooths")
    curves = SmoothCurves.read(source.summary)
    residuals = SmoothPoints.read(source.summary)
    colour = source.colour(model)
    chart = Chart(aligned=True, variables=[plan.x for plan in panels])
    is_shared = not any(plan.is_slope for plan in panels)
    for plan in panels:
        across = Axis(source.label(plan.x), dates=plan.x_is_date)
        holds = _range_of(panels if is_shared else [plan], curves, residuals)
        up = Axis(words.curve_axis(source.label(plan.by) if plan.is_slope else None), holds=holds)
        panel = chart.panel(across, up, _title(source, plan))
        panel.rule(y=0)
        curve = curves.where(curves.panel == plan.panel)
        if plan.groups:
            breaks = np.flatnonzero(np.diff(curve.line)) + 1
            x, y = (np.insert(own, breaks, np.nan) for own in (curve.x, curve.estimate))
            panel.line(x, y, colour, width=1, opacity=0.7)
            continue
        points = residuals.where(residuals.panel == plan.panel)
        panel.points(points.x, points.y, rows=points.row)
        panel.band(curve.x, curve.conf_low, curve.conf_high, colour)
        panel.line(curve.x, curve.estimate, colour)
    drawn = np.isin(residuals.panel, [plan.panel for plan in panels])
    are_pooled = bool((residuals.rows[drawn] > 1).any())
    groups = list(dict.fromkeys(source.label(plan.groups) for plan in panels if plan.groups))
    caption = words.curves_caption(model, source.level if drawn.any() else None, are_pooled, groups)
    return source.figure(f"smooths-{model}", chart, caption)


def maps_figure(source: Source, model: str, panels: list[SmoothPanel]) -> Figure | None:
    if not panels:
        return None
    maps = SmoothMaps.read(source.summary)
    sites = SmoothPoints.read(source.summary)
    words = source.wording("smooths")
    # The levels and the slices of one smooth share a key.
    smooths = [(plan.x, plan.y, plan.z, plan.by, plan.term.partition("(")[0]) for plan in panels]
    chart = Chart(columns=min(2, len(panels)))
    for plan, smooth in zip(panels, smooths, strict=True):
        alike = [other.panel for other, own in zip(panels, smooths, strict=True) if own == smooth]
        reach = float(np.nanmax(np.abs(maps.estimate[np.isin(maps.panel, alike)]), initial=0))
        grid = maps.where(maps.panel == plan.panel)
        width, height = (float(np.diff(np.unique(centres)).mean()) for centres in (grid.x, grid.y))
        cells = Cells(grid.x, grid.y, width, height)
        axes = (
            Axis(source.label(plan.x), dates=plan.x_is_date, grid=False),
            Axis(source.label(plan.y), dates=plan.y_is_date, grid=False),
        )
        panel = map_panel(
            chart,
            axes,
            cells,
            grid.estimate,
            words.curve_axis(source.label(plan.by) if plan.is_slope else None),
            title=_title(source, plan),
            aspect=_aspect(plan, cells),
            limits=(-reach, reach),
            diverging=True,
        )
        own = sites.where(sites.panel == plan.panel)
        panel.points(own.x, own.y, colours.INK, size=2, opacity=0.5, rows=own.row)
    caption = words.maps_caption(model, any(plan.has_undrawn_levels for plan in panels))
    return source.figure(f"surface-{model}", chart, caption)


def _aspect(plan: SmoothPanel, cells: Cells) -> float | None:
    aspect = aspect_of(plan.y, cells.north)
    are_coordinates = plan.is_isotropic or aspect != 1 or NORTH.fullmatch(plan.y)
    most = ALIKE_COORDINATES if are_coordinates else ALIKE
    return aspect if 1 / most < cells.width / cells.height < most else None


def _title(source: Source, plan: SmoothPanel) -> Phrase | str:
    words = source.wording("smooths")
    if plan.groups:
        return words.groups_title(source.label(plan.groups))
    title = words.level_title(source.label(plan.by), plan.level) if plan.level else plan.term
    if plan.z_value is None:
        return title
    day = np.datetime64(round(plan.z_value), "D") if plan.z_is_date else None
    value = value_text(number_label(plan.z_value)) if day is None else str(day)
    return words.slice_title(title if plan.level else None, source.label(plan.z), value)


def _range_of(panels: list[SmoothPanel], curves: SmoothCurves, points: SmoothPoints) -> list[float]:
    """That of the curves and of zero, with the bulk of the points."""
    numbers = [plan.panel for plan in panels]
    own = curves.where(np.isin(curves.panel, numbers))
    needed = np.r_[0, own.estimate, own.conf_low, own.conf_high]
    return list(held_range(points.y[np.isin(points.panel, numbers)], TAIL, POINTS_REACH, also=needed))
