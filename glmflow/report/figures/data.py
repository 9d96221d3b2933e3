"""The figures of the data themselves."""

from collections.abc import Iterator

import numpy as np

from glmflow.report import numbers
from glmflow.report.figures import Axis, Chart, colours
from glmflow.report.figures.layers import Figures, Layers, scatters
from glmflow.report.figures.svg import Figure
from glmflow.report.source import Source

LANDMARKS = {"normal": (0, 3), "uniform": (0, 1.8), "logistic": (0, 4.2), "exponential": (4, 9)}
STRONG = 0.7
ROW_HEIGHT = 24
MOST_WRITTEN = 12  # variables whose correlations have room for their numbers


def data_figures(source: Source, figures: Figures) -> Iterator[Figure | None]:
    counts = figures["", "about"][""]["counts"]
    responses = [name for name, figure in figures if figure == "histogram"]
    for response in responses:
        yield _distribution(source, figures, response)
    for response in responses:
        yield from _relations(source, figures, response, int(counts.x[0]), int(counts.low[0]))
    if ("", "correlations") in figures:
        yield _correlations(
            source, figures["", "correlations"][""], counts.y[0] if counts.y[0] < counts.x[0] else 0
        )
    if ("", "missing") in figures:
        yield _missing(source, figures["", "missing"])


def _response_label(source: Source, figures: Figures, response: str) -> object:
    is_share = "proportions" in figures[response, "histogram"][""] and response.startswith("cbind(")
    return (
        "Proportion of successes"
        if is_share and response not in source.spec.report.labels
        else source.label(response)
    )


def _distribution(source: Source, figures: Figures, response: str) -> Figure | None:
    chart, layers = Chart(columns=2), figures[response, "histogram"][""]
    label, rows = _response_label(source, figures, response), Axis("Rows", limits=(0, None), whole=True)
    if "levels" in layers:
        bars = layers["levels"]
        panel = chart.panel(
            rows, Axis(label, levels=bars.labels), height=ROW_HEIGHT * (1 + min(len(bars.x), 20))
        )
        panel.bars(bars.x, bars.y, colours.GREY, horizontal=True)
    else:
        bars = layers["bars"]
        panel = chart.panel(Axis(label, whole=bool((bars.low % 1 == 0.5).all())), rows)
        panel.bars((bars.low + bars.high) / 2, bars.y, colours.GREY, 0.92 * (bars.high - bars.low))
    caption = "The distribution of the response."
    if (response, "moments") in figures:
        caption += _cullen_frey(chart, figures[response, "moments"][""])
    caption += _rootograms(chart, source, figures, response)
    return source.figure(f"distribution-{response}", chart, caption)


def _cullen_frey(chart: Chart, layers: Layers) -> str:
    seen, resampled = layers["observed"], layers.get("resampled")
    right, top = max(4.5, 1.3 * seen.x[0]), max(10, 1.3 * seen.y[0])
    step = float(f"{right / 4:.0e}")
    ticks = {step * k: f"{step * k:g}" for k in range(int(right / step) + 1)}
    axes = (
        Axis("Skewness squared", limits=(-0.25 * right, right), ticks=ticks),
        Axis("Kurtosis", limits=(1, top)),
    )
    panel = chart.panel(*axes, "Cullen-Frey plot")
    ends = np.array([0, right])
    panel.band(ends, 1 + ends, 3 + 1.5 * ends, colours.LIGHT_GREY, 0.35, fit=False)
    panel.line(ends, 3 + 1.5 * ends, colours.DARK_GREY, 1.25, fit=False)
    stretch = 1 + np.geomspace(1e-4, 1 + right ** (1 / 3), 80)  # exp(sigma²)
    kurtosis = stretch**4 + 2 * stretch**3 + 3 * stretch**2 - 3
    panel.line((stretch + 2) ** 2 * (stretch - 1), kurtosis, colours.DARK_GREY, 1.25, dashed=True, fit=False)
    if resampled is not None:
        panel.points(resampled.x, resampled.y, colours.BLUE, 3, 0.3, fit=False)
    x, y = np.transpose(list(LANDMARKS.values()))
    panel.points(x, y, colours.INK, 5, 1)
    panel.points(seen.x, seen.y, colours.BLUE, 10, 1)
    for name, (skew, peak) in LANDMARKS.items():
        if not skew:
            panel.text(-0.03 * right, peak, name, colours.DARK_GREY, "end")
        elif right < 3 * skew:
            panel.text(skew + 0.1 * right, peak - 0.17 * top, name, colours.DARK_GREY, "end")
    spread = "; small dots are resamples" if resampled is not None else ""
    return (
        f" The Cullen-Frey plot sets its shape (the blue dot{spread}) among the gamma (solid line), "
        "lognormal (dashed) and beta (shaded) distributions. It ignores the predictors, so it can only hint "
        "at a family."
    )


def _rootograms(chart: Chart, source: Source, figures: Figures, response: str) -> str:
    models = [model for (model, figure), own in figures.items() if figure == "rootogram" and response in own]
    for model in models:
        bars = figures[model, "rootogram"][response]["bars"]
        width, expected = bars.x[1], np.sqrt(bars.low)
        at = bars.x - (width - 1) / 2
        across = Axis(source.label(response), whole=True)
        panel = chart.panel(across, "Square root of rows", f"Rootogram of {model}")
        panel.bars(at, expected - np.sqrt(bars.y), colours.LIGHT_GREY, 0.88 * width, expected)
        panel.rule(y=0, colour=colours.INK, dashed=False)
        panel.line(at, expected, source.colour(model))
    return bool(models) * (
        " In a rootogram, the line is how often the model expects each count, and each bar hangs from it by "
        "how often that count was seen. In a sound model the bars end near zero; one that hangs below was "
        "seen too often. The first bar is the zeros, and the top 1% of counts is left out."
    )


def _relations(
    source: Source, figures: Figures, response: str, rows: int, predictors: int
) -> Iterator[Figure | None]:
    panels, histogram = figures.get((response, "relations"), {}), figures[response, "histogram"][""]
    ticks = None
    if "levels" in histogram and panels:
        first = (
            0 if len(histogram["levels"].x) == 2 and next(iter(panels.values()))["points"].y.min() < 1 else 1
        )
        ticks = {float(place): label for place, label in enumerate(histogram["levels"].labels, first)}
    values = Axis(_response_label(source, figures, response), ticks=ticks)
    trends = [layers["trend"] for layers in panels.values() if "trend" in layers]
    caption = "The response against each predictor, with no allowance for the others."
    if trends:
        caption += f" Blue marks its {'mean' if np.isnan(trends[0].low).all() else 'median and quartiles'}."
    if predictors > len(panels):
        caption += f" The first {len(panels)} of {numbers.count(predictors)} predictors are shown."
    if any(len(layers["points"].x) < rows for layers in panels.values()):
        caption += " Points are a sample of the rows, with the most extreme."
    for chart in scatters(source, panels, values, colours.BLUE):
        yield source.figure(f"response-{response}", chart, caption)


def _correlations(source: Source, layers: Layers, sampled: float) -> Figure | None:
    names, cells = [source.label(name) for name in layers["levels"].labels], layers["cells"]
    size, total = len(names) - 1, int(layers["levels"].y[0])
    matrix = np.full((size, size), np.nan)
    matrix[cells.y.astype(int) - 1, cells.x.astype(int)] = cells.low
    chart = Chart(columns=1 if size > 4 else 2)
    # Numbers stand for the names below, where long ones would not fit.
    numbered = size * (1 + max(len(str(name)) for name in names)) > (70 if size > 4 else 30)
    across = [str(k + 1) for k in range(size)] if numbered else names[:-1]
    down = [f"{k + 1}. {name}" for k, name in enumerate(names)][1:] if numbered else names[1:]
    axes = (
        Axis(f"1 is {names[0]}" if numbered else "", levels=across, grid=False),
        Axis(levels=down, grid=False),
    )
    texts = [[numbers.fixed(value) for value in row] for row in matrix] if size < MOST_WRITTEN else []
    chart.panel(*axes, height=ROW_HEIGHT * size + 8).heat(matrix, texts)
    strong = int(np.sum(np.abs(cells.low) > STRONG))
    caption = "Pearson correlations between the numeric predictors: blue is positive, and orange negative. "
    caption += f"Pairs beyond ±{STRONG} are hard to tell apart; "
    caption += f"there {'is' if strong == 1 else 'are'} {strong or 'none'}."
    if not texts:
        caption += f" The strongest is {numbers.fixed(cells.low[np.abs(cells.low).argmax()])}."
    if total > len(names):
        caption += f" The {len(names)} most correlated of {numbers.count(total)} are shown."
    if sampled:
        caption += f" They come from a random {numbers.count(sampled)} rows."
    return source.figure("correlations", chart, caption)


def _missing(source: Source, columns: dict[str, Layers]) -> Figure | None:
    chart, counts = Chart(columns=1), next(iter(columns.values()))["counts"]
    names = [f"{source.label(name)} ({numbers.count(own['counts'].x[0])})" for name, own in columns.items()]
    across = Axis("Row of the file", limits=(counts.low[0] - 0.5, counts.high[0] + 0.5), whole=True)
    panel = chart.panel(across, Axis(levels=names), height=ROW_HEIGHT * len(names) + 8)
    for place, layers in enumerate(columns.values()):
        gaps = layers["stretches"]
        shades = colours.shades(0.3 + 0.7 * gaps.y, colours.VERMILION)
        panel.boxes(gaps.low, place - 0.4, gaps.high, place + 0.4, shades)
    caption = (
        f"Where values are missing, with their number among {numbers.counted(counts.y[0], 'row')}; "
        "darker is more. Gaps that fall together, as in one site or season, can bias what the other rows say."
    )
    return source.figure("missing-values", chart, caption)
