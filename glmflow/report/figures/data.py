"""The figures of the data themselves. Their words are in `wording/data.html`."""

from collections.abc import Iterator

import numpy as np

from glmflow.arrays import Array
from glmflow.checks.figures.records import (
    CategoryCounts,
    CullenFrey,
    DataFigures,
    Histogram,
    MissingValues,
    PredictorCorrelations,
    ResponseFigures,
    Rootogram,
)
from glmflow.report import numbers
from glmflow.report.figures import Axis, Chart, colours
from glmflow.report.figures.scatter import ScatterStyle, scaled_to, scatter_charts
from glmflow.report.figures.svg import Figure
from glmflow.report.source import Source

# Each distribution's squared skewness, and its kurtosis.
LANDMARKS = {"normal": (0, 3), "uniform": (0, 1.8), "logistic": (0, 4.2), "exponential": (4, 9)}
STRONG = 0.7
ROW_HEIGHT = 24
MOST_WRITTEN = 12  # variables whose correlations have room for their numbers


def draw_data(source: Source, data: DataFigures) -> list[Figure]:
    figures = [_distribution(source, response) for response in data.responses]
    for response in data.responses:
        figures += _relations(source, data, response)
    if data.correlations:
        figures.append(_correlations(source, data, data.correlations))
    if data.missing:
        figures.append(_missing(source, data.missing))
    return list(filter(None, figures))


def _response_label(source: Source, response: ResponseFigures) -> object:
    if response.is_share_of_trials and response.name not in source.spec.report.labels:
        return source.wording("data").label("successes")
    return source.label(response.name)


def _distribution(source: Source, response: ResponseFigures) -> Figure | None:
    words = source.wording("data")
    chart = Chart(columns=2)
    label = _response_label(source, response)
    rows = Axis(words.label("rows"), limits=(0, None), whole=True)
    if response.categories:
        _categories(chart, response.categories, label, rows)
    if response.histogram:
        _histogram(chart, response.histogram, label, rows)
    if response.cullen_frey:
        _cullen_frey(source, chart, response.cullen_frey)
    for rootogram in response.rootograms:
        _rootogram(source, chart, rootogram, response.name)
    return source.figure(f"distribution-{response.name}", chart, words.distribution(response))


def _categories(chart: Chart, categories: CategoryCounts, label: object, rows: Axis) -> None:
    count = len(categories.counts)
    panel = chart.panel(rows, Axis(label, levels=categories.labels), height=ROW_HEIGHT * (1 + min(count, 20)))
    panel.bars(np.arange(count), categories.counts, colours.GREY, horizontal=True)


def _histogram(chart: Chart, histogram: Histogram, label: object, rows: Axis) -> None:
    starts, stops = histogram.edges[:-1], histogram.edges[1:]
    panel = chart.panel(Axis(label, whole=bool((starts % 1 == 0.5).all())), rows)
    panel.bars((starts + stops) / 2, histogram.counts, colours.GREY, 0.92 * (stops - starts))


def _cullen_frey(source: Source, chart: Chart, shape: CullenFrey) -> None:
    words = source.wording("data")
    right = max(4.5, 1.3 * shape.squared_skewness)
    top = max(10, 1.3 * shape.kurtosis)
    step = float(f"{right / 4:.0e}")
    ticks = {step * k: f"{step * k:g}" for k in range(int(right / step) + 1)}
    across = Axis(words.label("skewness"), limits=(-0.25 * right, right), ticks=ticks)
    up = Axis(words.label("kurtosis"), limits=(1, top))
    panel = chart.panel(across, up, str(words.label("cullen_frey")))
    ends = np.array([0, right])
    gamma_kurtosis = 3 + 1.5 * ends
    panel.band(ends, 1 + ends, gamma_kurtosis, colours.LIGHT_GREY, 0.35, fit=False)
    panel.line(ends, gamma_kurtosis, colours.DARK_GREY, 1.25, fit=False)
    omega = 1 + np.geomspace(1e-4, 1 + right ** (1 / 3), 80)  # exp(sigma²) of a lognormal
    kurtosis = omega**4 + 2 * omega**3 + 3 * omega**2 - 3
    panel.line((omega + 2) ** 2 * (omega - 1), kurtosis, colours.DARK_GREY, 1.25, dashed=True, fit=False)
    if len(shape.resampled_kurtosis):
        panel.points(
            shape.resampled_squared_skewness, shape.resampled_kurtosis, colours.BLUE, 3, 0.3, fit=False
        )
    x, y = np.transpose(list(LANDMARKS.values()))
    panel.points(x, y, colours.INK, 5, 1)
    panel.points(shape.squared_skewness, shape.kurtosis, colours.BLUE, 10, 1)
    for name, (skew, peak) in LANDMARKS.items():
        if not skew:
            panel.text(-0.03 * right, peak, name, colours.DARK_GREY, "end")
        elif right < 3 * skew:
            panel.text(skew + 0.1 * right, peak - 0.17 * top, name, colours.DARK_GREY, "end")


def _rootogram(source: Source, chart: Chart, rootogram: Rootogram, response: str) -> None:
    words = source.wording("data")
    width = rootogram.width
    expected = np.sqrt(rootogram.expected)
    centres = width * np.arange(len(expected)) - (width - 1) / 2
    across = Axis(source.label(response), whole=True)
    panel = chart.panel(across, words.label("root_rows"), str(words.rootogram_title(rootogram.model)))
    panel.bars(centres, expected - np.sqrt(rootogram.observed), colours.LIGHT_GREY, 0.88 * width, expected)
    panel.rule(y=0, colour=colours.INK, dashed=False)
    panel.line(centres, expected, source.colour(rootogram.model))


def _relations(source: Source, data: DataFigures, response: ResponseFigures) -> Iterator[Figure | None]:
    ticks = None
    if categories := response.categories:
        ticks = {float(code): label for code, label in enumerate(categories.labels, categories.first_code)}
    scatters = response.by_predictor
    trend = next((scatter.trend for scatter in scatters if scatter.trend), None)
    caption = source.wording("data").relations(
        has_trend=trend is not None,
        is_mean=trend is not None and np.isnan(trend.lower).all(),
        shown=len(scatters),
        predictors=data.predictors,
        is_thinned=any(len(scatter.x) < data.rows for scatter in scatters),
    )
    axis = Axis(_response_label(source, response), ticks=ticks)
    if scatters and not ticks:
        axis = scaled_to(axis, scatters[0].y)
    style = ScatterStyle(axis, colours.BLUE)
    for chart in scatter_charts(source, scatters, style):
        yield source.figure(f"response-{response.name}", chart, caption)


def _correlations(source: Source, data: DataFigures, correlations: PredictorCorrelations) -> Figure | None:
    words = source.wording("data")
    names = [source.label(name) for name in correlations.names]
    size = len(names) - 1
    values = correlations.below_diagonal
    matrix = np.full((size, size), np.nan)
    matrix[np.tril_indices(size)] = values
    # Numbers stand for the names below, where long ones would not fit.
    if size * (1 + max(len(str(name)) for name in names)) > (70 if size > 4 else 30):
        across = Axis(words.first_is(names[0]), levels=[str(k + 1) for k in range(size)], grid=False)
        down = Axis(levels=[f"{k}. {name}" for k, name in enumerate(names[1:], 2)], grid=False)
    else:
        across = Axis(levels=names[:-1], grid=False)
        down = Axis(levels=names[1:], grid=False)
    texts = [[numbers.fixed(value) for value in row] for row in matrix] if size < MOST_WRITTEN else []
    chart = Chart(columns=1 if size > 4 else 2)
    chart.panel(across, down, height=ROW_HEIGHT * size + 8).heat(matrix, texts)
    caption = words.correlations(
        threshold=STRONG,
        strong=int(np.sum(np.abs(values) > STRONG)),
        strongest=None if texts else values[np.abs(values).argmax()],
        shown=len(names),
        total=correlations.total,
        sampled_rows=data.sampled_rows if data.sampled_rows < data.rows else None,
    )
    return source.figure("correlations", chart, caption)


def _missing(source: Source, missing: MissingValues) -> Figure | None:
    words = source.wording("data")
    names = [f"{source.label(gaps.column)} ({numbers.count(gaps.missing)})" for gaps in missing.columns]
    sheet = source.row_names.sheet
    is_one_sheet = sheet.differs and len(sheet.files) == 1

    def edges(between_rows: Array, side: float) -> Array:
        rows = np.rint(between_rows - side).astype(np.intp)
        return np.asarray((sheet.locate(rows)[1] if is_one_sheet else rows) + side, float)

    left, right = (
        edges(np.array([missing.first_row - 0.5]), -0.5),
        edges(np.array([missing.last_row + 0.5]), 0.5),
    )
    across = Axis(
        words.label("sheet_row" if is_one_sheet else "data_row"), limits=(left[0], right[0]), whole=True
    )
    chart = Chart(columns=1)
    panel = chart.panel(across, Axis(levels=names), height=ROW_HEIGHT * len(names) + 8)
    for place, gaps in enumerate(missing.columns):
        shades = colours.shades(0.3 + 0.7 * gaps.shares, colours.VERMILION)
        panel.boxes(edges(gaps.starts, -0.5), place - 0.4, edges(gaps.stops, 0.5), place + 0.4, shades)
    return source.figure("missing-values", chart, words.missing(missing.rows))
