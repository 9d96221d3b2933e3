"""Points with their trend, which the figures of residuals and of data share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from glmflow.arrays import Array, evenly_spread
from glmflow.checks.figures.records import Scatter
from glmflow.inference.effects.far_values import held_range
from glmflow.report.figures import Axis, Chart, colours
from glmflow.report.figures.chart import Panel
from glmflow.report.source import Source

JITTER = 0.5
UPRIGHT_LETTERS = 26  # the names of levels that fit side by side under a panel
LEVEL_HEIGHT = 16
FEW_LEVELS = 10
SHORT_NAME = 14
TAIL, REACH = 0.01, 1.5  # see `held_range`. These figures are there to show the data, so they cut less
SKEWED = 10  # positive values whose median is under this part of the greatest get a log axis


@dataclass(frozen=True)
class ScatterStyle:
    """`guides` are the places along `values` at which the trend should lie."""

    values: Axis
    colour: str
    guides: Sequence[float] = ()


def scatter_charts(source: Source, scatters: Sequence[Scatter], style: ScatterStyle) -> list[Chart]:
    """A grid with a panel for each variable. One with many or long levels gets a wide chart to itself."""
    narrow = sum(not _needs_room(scatter) for scatter in scatters)
    grid = Chart(columns=2 if narrow in (1, 2, 4) else 3)
    charts = [grid]
    for scatter in scatters:
        chart = grid
        if _needs_room(scatter):
            chart = Chart(columns=1)
            charts.append(chart)
        label = source.label(scatter.variable)
        if scatter.levels:
            _among_levels(chart, scatter, _factor_axis(source, scatter), style)
        else:
            known = scatter.x[~np.isnan(scatter.x)]
            across = Axis(label, dates=scatter.is_date, whole=bool((known == np.round(known)).all()))
            along_numbers(chart, scatter, scaled_to(across, known), style)
        chart.variables.append(scatter.variable)
    return [chart for chart in charts if chart.panels]


def scaled_to(axis: Axis, values: Array) -> Axis:
    """So that neither a long tail nor a few far values squash the rest."""
    held = held_range(values, TAIL, REACH)
    if len(values) and not axis.dates and values.min() > 0 and SKEWED * np.median(values) < held[1]:
        return replace(axis, log=True, holds=list(10 ** held_range(np.log10(values), TAIL, REACH)))
    return replace(axis, holds=list(held))


def _needs_room(scatter: Scatter) -> bool:
    levels = scatter.levels
    return len(levels) > FEW_LEVELS or (len(levels) > 3 and max(map(len, levels)) > SHORT_NAME)


def along_numbers(chart: Chart, scatter: Scatter, across: Axis, style: ScatterStyle) -> Panel:
    panel = chart.panel(across, style.values)
    panel.points(scatter.x, scatter.y, rows=scatter.rows)
    for guide in style.guides:
        panel.rule(y=guide, colour=colours.DARK_GREY)
    if trend := scatter.trend:
        for line, width in ((trend.lower, 1.25), (trend.upper, 1.25), (trend.centre, 2.5)):
            panel.line(trend.x, line, style.colour, width)
    return panel


def _factor_axis(source: Source, scatter: Scatter) -> Axis:
    label: object = source.label(scatter.variable)
    if scatter.all_levels > len(scatter.levels):
        label = source.wording("data").commonest_levels(label, len(scatter.levels), scatter.all_levels)
    return Axis(label, levels=scatter.levels)


def _among_levels(chart: Chart, scatter: Scatter, factor: Axis, style: ScatterStyle) -> None:
    count = len(scatter.levels)
    places = scatter.x + JITTER * (evenly_spread(len(scatter.x)) - 0.5)
    lying = count * (1 + max(map(len, scatter.levels))) > UPRIGHT_LETTERS
    if lying:
        panel = chart.panel(style.values, factor, height=LEVEL_HEIGHT * count if count > FEW_LEVELS else None)
        panel.points(scatter.y, places, rows=scatter.rows)
    else:
        panel = chart.panel(factor, style.values)
        panel.points(places, scatter.y, rows=scatter.rows)
    for guide in style.guides:
        panel.rule(x=guide if lying else None, y=None if lying else guide, colour=colours.DARK_GREY)
    if trend := scatter.trend:
        panel.intervals(trend.x, trend.lower, trend.upper, trend.centre, style.colour, 2.5, horizontal=lying)
