"""The figures of one model's residuals. Each caption says what a sound model looks like."""

from collections.abc import Iterator

import numpy as np

from glmflow.report import numbers
from glmflow.report.figures import Axis, Chart, colours
from glmflow.report.figures.layers import Figures, Layers, scatter, scatters
from glmflow.report.figures.svg import Figure
from glmflow.report.source import Source
from glmflow.report.text import listed

QUARTILES = (0.25, 0.5, 0.75)
RESIDUAL = Axis(
    "Quantile residual",
    limits=(-0.03, 1.03),
    ticks={0: "0", 0.25: "0.25", 0.5: "0.5", 0.75: "0.75", 1: "1"},
    grid=False,
)
INFLUENTIAL = 1.0
BOX_COX_DROP = 1.92  # half the 95% point of a chi-square on 1 df
POWER_NAMES = {-2: "−2", -1: "1/y", 0: "log", 0.5: "√y", 1: "y", 2: "y²"}


def residual_figures(source: Source, figures: Figures, model: str) -> Iterator[Figure | None]:
    own = {figure: panels for (name, figure), panels in figures.items() if name == model}
    if "qq" not in own:
        return
    colour, counts = source.colour(model), own["about"][""]["counts"]
    chart = Chart(columns=3)
    captions = [_qq(chart, own["qq"][""], colour), _fitted(chart, own["fitted"][""], colour)]
    if "influence" in own:
        captions.append(_influence(chart, own["influence"][""]))
    if counts.high[0]:
        captions.append("Residuals are taken given one plausible draw of the random effects.")
    if counts.x[0] > len(own["fitted"][""]["points"].x):
        captions.append("Points are a sample of the rows, with the most extreme.")
    yield source.figure(f"residuals-{model}", chart, " ".join(captions))
    yield from _predictors(source, model, own.get("predictors", {}), int(counts.low[0]))

    chart, captions = Chart(columns=2), []
    if "binned" in own:
        captions.append(_binned(chart, own["binned"][""], colour))
    if "box_cox" in own:
        captions.append(_box_cox(chart, own["box_cox"][""], colour))
    if "map" in own:
        captions.append(_map(chart, own["map"][""], source))
    captions += [
        _lags(chart, layers, within, source, colour) for within, layers in own.get("lags", {}).items()
    ]
    yield source.figure(f"more-checks-{model}", chart, " ".join(captions))


def _qq(chart: Chart, layers: Layers, colour: str) -> str:
    points = layers["points"]
    panel = chart.panel("Expected", "Residual, as a normal score", "QQ plot")
    panel.band(points.x, points.low, points.high, colour, 0.15)
    panel.line(points.x[[0, -1]], points.x[[0, -1]], colour, 1.25)
    panel.points(points.x, points.y, colours.DARK_GREY)
    return "In a sound model the QQ plot follows its line, mostly within the band;"


def _fitted(chart: Chart, layers: Layers, colour: str) -> str:
    across = Axis("Fitted value, as a rank", limits=(0, 1), percent=True)
    scatter(chart, layers, across, RESIDUAL, colour, QUARTILES).title = "Against the fit"
    if "trend" not in layers:
        return "a quarter of the residuals lie between each pair of dashed lines."
    return "the residuals' quartiles run level along the dashed lines."


def _influence(chart: Chart, layers: Layers) -> str:
    points, named = layers["points"], layers["named"]
    axes = Axis("Leverage", limits=(0, None)), Axis("Cook's distance", limits=(0, None))
    panel = chart.panel(*axes, "Influence")
    panel.points(points.x, points.y)
    panel.points(named.x, named.y, np.where(named.y > INFLUENTIAL, colours.VERMILION, colours.INK), 6, 1)
    panel.labels(named.x, named.y, named.labels)
    strong = [label for label, distance in zip(named.labels, named.y, strict=True) if distance > INFLUENTIAL]
    if not strong:
        return "A row with a Cook's distance above 1 would sway the estimates on its own; none does."
    panel.rule(y=INFLUENTIAL)
    return f"A row with a Cook's distance above 1 sways the estimates on its own: here {listed(strong)}."


def _predictors(source: Source, model: str, panels: dict[str, Layers], total: int) -> Iterator[Figure | None]:
    caption = "Residuals against predictors. In a sound model their quartiles stay near the dashed lines."
    if total > len(panels):
        caption += f" The {len(panels)} of {numbers.count(total)} with the clearest patterns are shown."
    for chart in scatters(source, panels, RESIDUAL, source.colour(model), QUARTILES):
        yield source.figure(f"residuals-by-predictor-{model}", chart, caption)


def _binned(chart: Chart, layers: Layers, colour: str) -> str:
    bins = layers["points"]
    panel = chart.panel("Fitted probability", "Observed less fitted", "Binned residuals")
    panel.band(bins.x, bins.low, bins.high, colour, 0.15)
    panel.rule(y=0)
    panel.points(
        bins.x, bins.y, np.where(np.abs(bins.y) > bins.high, colours.VERMILION, colours.DARK_GREY), 6
    )
    return "In a sound model about 19 in 20 binned residuals lie within the band, with no curve."


def _box_cox(chart: Chart, layers: Layers, colour: str) -> str:
    profile = layers["profile"]
    panel = chart.panel(
        Axis("Power of the response", ticks=POWER_NAMES), "Log-likelihood, from its peak", "Box-Cox profile"
    )
    panel.line(profile.x, profile.y, colour)
    panel.rule(y=-BOX_COX_DROP)
    best, inside = profile.x[profile.y.argmax()], profile.x[profile.y >= -BOX_COX_DROP]
    panel.points(best, 0, colour, 7, 1)
    if len(inside) < 2:
        return f"The best power of the response is {numbers.fixed(best)}; 1 is no change, and 0 the log."
    low, high = (numbers.fixed(end) for end in inside[[0, -1]])
    return (
        f"Powers of the response from {low} to {high} lie above the Box-Cox profile's dashed line, "
        "and so suit these terms; 1 is no change, and 0 the log."
    )


def _map(chart: Chart, layers: Layers, source: Source) -> str:
    places = layers["points"]
    east, north = map(source.label, source.spec.data.coordinates)
    panel = chart.panel(east, north, "Map of residuals", equal=True)
    sizes = np.clip(np.sqrt(np.abs(places.low)), 0.4, 2) * (7 if len(places.x) < 300 else 4)
    panel.points(places.x, places.y, np.where(places.low > 0, colours.BLUE, colours.ORANGE), sizes, 0.75)
    return (
        "On the map, blue lies above the fit and orange below, and area shows how far; "
        "in a sound model the colours are mixed, with no patches."
    )


def _lags(chart: Chart, layers: Layers, within: str, source: Source, colour: str) -> str:
    lags = layers["bars"]
    steps = f"Steps apart in {source.label(source.spec.data.time or '')}"
    panel = chart.panel(Axis(steps, whole=True), "Correlation of residuals", "Autocorrelation")
    panel.boxes(lags.x - 0.5, lags.low, lags.x + 0.5, lags.high, colour, 0.15)
    panel.bars(lags.x, lags.y, np.where(np.abs(lags.y) > lags.high, colours.VERMILION, colours.GREY), 0.5)
    panel.rule(y=0, dashed=False)
    rows = f"rows of one {source.label(within)}" if within else "times"
    return f"If successive {rows} are independent, about 19 in 20 autocorrelations stay within the band."
