"""Each smooth of a model: a curve over its partial residuals, or a map."""

from dataclasses import dataclass

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.model.record import Record
from glmflow.report import numbers
from glmflow.report.arrays import ColumnArrays
from glmflow.report.figures import Axis, Chart, colours
from glmflow.report.figures.svg import Figure
from glmflow.report.source import Source
from glmflow.report.text import Phrase

ALIKE = 2  # two axes whose ranges are within this factor are drawn to one scale
DEEPEST = 0.9  # of the shades, so that dots still show on a map


@dataclass(frozen=True)
class SmoothPanel(Record, frame="smooth_panels"):
    """`y` is empty for a curve. `by` and its `level` are empty where they do not apply."""

    panel: int
    model: str
    term: str
    x: str
    y: str
    by: str
    level: str
    is_straight: bool
    x_is_date: bool
    y_is_date: bool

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


def curves_figure(source: Source, model: str, panels: list[SmoothPanel]) -> Figure | None:
    words = source.wording("smooths")
    curves = SmoothCurves.read(source.summary)
    residuals = SmoothPoints.read(source.summary)
    colour = source.colour(model)
    chart = Chart(share_y=not any(plan.is_slope for plan in panels))
    for plan in panels:
        across = Axis(source.label(plan.x), dates=plan.x_is_date)
        up = words.curve_axis(source.label(plan.by) if plan.is_slope else None)
        panel = chart.panel(across, up, _title(source, plan))
        panel.rule(y=0)
        points = residuals.where(residuals.panel == plan.panel)
        far = _outlying(points.y)
        panel.points(points.x[~far], points.y[~far])
        panel.points(points.x[far], points.y[far], size=4, fit=False)
        curve = curves.where(curves.panel == plan.panel)
        panel.band(curve.x, curve.conf_low, curve.conf_high, colour)
        panel.line(curve.x, curve.estimate, colour)
    drawn = np.isin(residuals.panel, [plan.panel for plan in panels])
    are_pooled = bool((residuals.rows[drawn] > 1).any())
    return source.figure(f"smooths-{model}", chart, words.curves_caption(model, source.level, are_pooled))


def maps_figure(source: Source, model: str, panels: list[SmoothPanel]) -> Figure | None:
    if not panels:
        return None
    maps = SmoothMaps.read(source.summary)
    sites = SmoothPoints.read(source.summary)
    drawn = np.isin(maps.panel, [plan.panel for plan in panels])
    reach = float(np.nanmax(np.abs(maps.estimate[drawn]), initial=0)) or 1
    chart = Chart(columns=min(2, len(panels)))
    for plan in panels:
        cells = maps.where(maps.panel == plan.panel)
        half_x, half_y = (np.diff(np.unique(centres)).mean() / 2 for centres in (cells.x, cells.y))
        panel = chart.panel(
            Axis(source.label(plan.x), dates=plan.x_is_date, grid=False),
            Axis(source.label(plan.y), dates=plan.y_is_date, grid=False),
            _title(source, plan),
            height=420 if len(panels) == 1 else 300,
            equal=1 / ALIKE < half_x / half_y < ALIKE,
        )
        shades = colours.shades(DEEPEST * cells.estimate / reach)
        panel.boxes(cells.x - half_x, cells.y - half_y, cells.x + half_x, cells.y + half_y, shades)
        own = sites.where(sites.panel == plan.panel)
        panel.points(own.x, own.y, colours.INK, size=2, opacity=0.5)
    for share in (-1, -0.5, 0.5, 1):
        chart.key(numbers.significant(share * reach, 2), colours.shades(DEEPEST * share)[0], "boxes")
    return source.figure(f"surface-{model}", chart, source.wording("smooths").maps_caption(model))


def _title(source: Source, plan: SmoothPanel) -> Phrase | str:
    return (
        source.wording("smooths").level_title(source.label(plan.by), plan.level) if plan.level else plan.term
    )


def _outlying(values: Array) -> Mask:
    """Points that would squash the curve if the axis stretched to hold them."""
    finite = values[np.isfinite(values)]
    low, high = np.quantile(finite, [0.05, 0.95]) if len(finite) else (0, 0)
    return np.asarray(~(np.abs(values - (low + high) / 2) <= 1.5 * (high - low)))
