"""Reading the checks' figure data, and the scatter that the figures of residuals and of data share."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array
from glmflow.report.figures import Axis, Chart, colours
from glmflow.report.figures.chart import Panel
from glmflow.report.source import Source

KEYS = ["model", "figure", "variable", "layer"]
JITTER = 0.5
GOLDEN = 0.618033988749895  # its multiples spread evenly, with no random numbers
UPRIGHT_LETTERS = 26  # the names of levels that fit side by side under a panel
LEVEL_HEIGHT = 16
FEW_LEVELS = 10
SHORT_NAME = 14


class Layer(NamedTuple):
    x: Array
    y: Array
    low: Array
    high: Array
    labels: Sequence[str]


Layers = dict[str, Layer]
Figures = dict[tuple[str, str], dict[str, Layers]]


def read_figures(source: Source) -> Figures:
    """By model and figure, then by variable, then by layer. A figure of the data is under its response."""
    frame = source.summary.details.get("check_figures")
    figures: Figures = {}
    if frame is None or frame.empty:
        return figures
    keys = [frame[key].array for key in KEYS]
    starts = np.flatnonzero(np.r_[True, np.any([np.asarray(own[1:] != own[:-1]) for own in keys], axis=0)])
    numbers, labels = frame[["x", "y", "low", "high"]].to_numpy(float).T, frame["label"].tolist()
    names = zip(*(own.take(starts).tolist() for own in keys), strict=True)
    for (model, figure, variable, layer), first, stop in zip(names, starts, [*starts[1:], None], strict=True):
        x, y, low, high = numbers[:, first:stop]
        layers = figures.setdefault((model, figure), {}).setdefault(variable, {})
        layers[layer] = Layer(x, y, low, high, labels[first:stop])
    return figures


def scatters(
    source: Source, panels: dict[str, Layers], values: Axis, colour: str, guides: Sequence[float] = ()
) -> list[Chart]:
    """A grid with a panel for each variable. One with many or long levels gets a wide chart to itself."""
    narrow = [name for name, layers in panels.items() if not _needs_room(layers)]
    charts = [Chart(columns=2 if len(narrow) in (1, 2, 4) else 3)]
    for name, layers in panels.items():
        if name not in narrow:
            charts.append(Chart(columns=1))
        scatter(charts[0 if name in narrow else -1], layers, source.label(name), values, colour, guides)
    return [chart for chart in charts if chart.panels]


def _needs_room(layers: Layers) -> bool:
    labels = layers["levels"].labels if "levels" in layers else [""]
    return len(labels) > FEW_LEVELS or (len(labels) > 3 and max(map(len, labels)) > SHORT_NAME)


def scatter(
    chart: Chart, layers: Layers, across: object, values: Axis, colour: str, guides: Sequence[float] = ()
) -> Panel:
    """Points with their trend. `guides` are the values at which the trend should lie."""
    if "levels" in layers:
        return _by_level(chart, layers, across, values, colour, guides)
    points, trend = layers["points"], layers.get("trend")
    known = points.x[~np.isnan(points.x)]
    axis = Axis(across, dates="dates" in layers, whole=bool((known == np.round(known)).all()))
    panel = chart.panel(across if isinstance(across, Axis) else axis, values)
    panel.points(points.x, points.y)
    for guide in guides:
        panel.rule(y=guide, colour=colours.DARK_GREY)
    if trend is not None:
        for line, width in ((trend.low, 1.25), (trend.high, 1.25), (trend.y, 2.5)):
            panel.line(trend.x, line, colour, width)
    return panel


def _by_level(
    chart: Chart, layers: Layers, across: object, values: Axis, colour: str, guides: Sequence[float]
) -> Panel:
    levels, points, trend = layers["levels"], layers["points"], layers.get("trend")
    count, total = len(levels.labels), int(levels.y[0])
    name = across if total == count else f"{across} ({count} commonest of {total:,})"
    places = points.x + JITTER * (np.arange(len(points.x)) * GOLDEN % 1 - 0.5)
    lying = count * (1 + max(map(len, levels.labels))) > UPRIGHT_LETTERS
    if lying:
        height = LEVEL_HEIGHT * count if count > FEW_LEVELS else None
        panel = chart.panel(values, Axis(name, levels=levels.labels), height=height)
        panel.points(points.y, places)
    else:
        panel = chart.panel(Axis(name, levels=levels.labels), values)
        panel.points(places, points.y)
    for guide in guides:
        panel.rule(guide if lying else None, None if lying else guide, colours.DARK_GREY)
    if trend is not None:
        panel.intervals(trend.x, trend.low, trend.high, trend.y, colour, 2.5, horizontal=lying)
    return panel
