"""The figures of one model's residuals. Their words are in `wording/residuals.html`."""

from collections.abc import Iterator

import numpy as np

from glmflow.arrays import Array
from glmflow.checks.figures.bins import largest
from glmflow.checks.figures.records import (
    BinnedResiduals,
    BoxCoxProfile,
    Correlogram,
    InfluencePlot,
    QqPlot,
    ResidualFigures,
    ResidualMap,
    Variogram,
)
from glmflow.report.figures import Axis, Chart, colours
from glmflow.report.figures.scatter import ScatterStyle, along_numbers, scatter_charts
from glmflow.report.figures.svg import Figure
from glmflow.report.source import Source
from glmflow.report.text import Phrase

QUARTILES = (0.25, 0.5, 0.75)
RESIDUAL_TICKS = {0: "0", 0.25: "0.25", 0.5: "0.5", 0.75: "0.75", 1: "1"}
INFLUENTIAL = 1.0
MOST_NAMED = 3
EVEN_LEVERAGE = 0.05  # of the greatest: the range within which a design counts as balanced
BOX_COX_DROP = 1.92  # half the 95% point of a chi-square on 1 df
POWER_NAMES = {-2: "−2", -1: "1/y", 0: "log", 0.5: "√y", 1: "y", 2: "y²"}


def draw_residuals(source: Source, figures: ResidualFigures) -> list[Figure]:
    drawer = _ResidualDrawer(source, figures)
    return list(filter(None, [drawer.overall(), *drawer.by_predictor(), drawer.further()]))


class _ResidualDrawer:
    """A method that adds a panel returns its sentence of the caption, if that depends on what it shows."""

    def __init__(self, source: Source, figures: ResidualFigures) -> None:
        self.source = source
        self.figures = figures
        self.words = source.wording("residuals")
        self.colour = source.colour(figures.model)
        axis = Axis(self.words.label("residual"), limits=(-0.03, 1.03), ticks=RESIDUAL_TICKS, grid=False)
        self.style = ScatterStyle(axis, self.colour, QUARTILES)

    def overall(self) -> Figure | None:
        figures = self.figures
        chart = Chart(columns=3 if figures.fit_varies else 2)
        self._qq(chart, figures.qq)
        if figures.fit_varies:
            rank = Axis(self.words.label("fitted_rank"), limits=(0, 1), percent=True)
            along_numbers(chart, figures.by_fitted, rank, self.style).title = self._title("fitted")
        influence = self._influence(chart, figures.influence) if figures.influence else None
        caption = self.words.overall(figures, influence, is_thinned=figures.rows > len(figures.by_fitted.x))
        return self.source.figure(f"residuals-{figures.model}", chart, caption)

    def by_predictor(self) -> Iterator[Figure | None]:
        figures = self.figures
        caption = self.words.by_predictor(figures.by_predictor, figures.predictors)
        for chart in scatter_charts(self.source, figures.by_predictor, self.style):
            yield self.source.figure(f"residuals-by-predictor-{figures.model}", chart, caption)

    def further(self) -> Figure | None:
        figures = self.figures
        chart = Chart(columns=2)
        sentences = []
        if figures.binned:
            sentences.append(self._binned(chart, figures.binned))
        if figures.box_cox:
            sentences.append(self._box_cox(chart, figures.box_cox))
        if figures.map:
            sentences.append(self._map(chart, figures.map))
        if figures.variogram:
            sentences.append(self._variogram(chart, figures.variogram))
        if figures.correlogram:
            sentences.append(self._correlogram(chart, figures.correlogram))
        return self.source.figure(f"more-checks-{figures.model}", chart, self.words.further(sentences))

    def _title(self, panel: str) -> str:
        return str(self.words.title(panel))

    def _qq(self, chart: Chart, qq: QqPlot) -> None:
        panel = chart.panel(self.words.label("expected"), self.words.label("score"), self._title("qq"))
        panel.band(qq.expected, qq.lower, qq.upper, self.colour, 0.15)
        ends = qq.expected[[0, -1]]
        panel.line(ends, ends, self.colour, 1.25)
        panel.points(qq.expected, qq.observed, colours.DARK_GREY, rows=qq.rows)
        panel.extremes = _named(qq.rows, np.abs(qq.observed))

    def _influence(self, chart: Chart, influence: InfluencePlot) -> Phrase:
        distances = influence.cooks_distance
        x, across = influence.leverage, Axis(self.words.label("leverage"), limits=(0, None))
        if np.ptp(x) <= EVEN_LEVERAGE * x.max():  # all its points would stand on one line
            x, across = influence.rows, Axis(self.words.label("row_order"), ticks={})
        up = Axis(self.words.label("cooks_distance"), limits=(0, None))
        panel = chart.panel(across, up, self._title("influence"))
        panel.extremes = _named(influence.rows, distances)
        shades = np.where(np.isin(influence.rows, panel.extremes), colours.INK, colours.GREY)
        panel.points(
            x, distances, np.where(distances > INFLUENTIAL, colours.VERMILION, shades), rows=influence.rows
        )
        swaying = [
            self.source.row_names.name(row)
            for row in panel.extremes
            if distances[influence.rows == row].max() > INFLUENTIAL
        ]
        if swaying:
            panel.rule(y=INFLUENTIAL)
        return self.words.influence(swaying)

    def _binned(self, chart: Chart, bins: BinnedResiduals) -> Phrase:
        panel = chart.panel(self.words.label("probability"), self.words.label("gap"), self._title("binned"))
        panel.band(bins.fitted, -bins.margin, bins.margin, self.colour, 0.15)
        panel.rule(y=0)
        outside = np.abs(bins.residuals) > bins.margin
        panel.points(bins.fitted, bins.residuals, np.where(outside, colours.VERMILION, colours.DARK_GREY), 6)
        return self.words.binned()

    def _box_cox(self, chart: Chart, profile: BoxCoxProfile) -> Phrase:
        across = Axis(self.words.label("power"), ticks=POWER_NAMES)
        panel = chart.panel(across, self.words.label("loglik"), self._title("box_cox"))
        panel.line(profile.powers, profile.loglik, self.colour)
        panel.rule(y=-BOX_COX_DROP)
        best = profile.powers[profile.loglik.argmax()]
        panel.points(best, 0, self.colour, 7, 1)
        return self.words.box_cox(best, profile.powers[profile.loglik >= -BOX_COX_DROP].tolist())

    def _map(self, chart: Chart, places: ResidualMap) -> Phrase:
        east, north = map(self.source.label, self.source.spec.data.coordinates)
        panel = chart.panel(east, north, self._title("map"), equal=True)
        sizes = np.clip(np.sqrt(np.abs(places.residuals)), 0.4, 2) * (7 if len(places.east) < 300 else 4)
        shades = np.where(places.residuals > 0, colours.BLUE, colours.ORANGE)
        is_below = (places.residuals <= 0).astype(np.intp)
        panel.points(places.east, places.north, shades, sizes, 0.75, rows=places.rows, series=is_below)
        panel.extremes = _named(places.rows, np.abs(places.residuals))
        return self.words.map()

    def _variogram(self, chart: Chart, found: Variogram) -> Phrase:
        across = Axis(self.words.label("km" if found.in_km else "distance"), limits=(0, None))
        panel = chart.panel(
            across, Axis(self.words.label("semivariance"), limits=(0, None)), self._title("variogram")
        )
        panel.band(found.distances, np.maximum(1 - found.margin, 0), 1 + found.margin, self.colour, 0.15)
        panel.rule(y=1)
        outside = np.abs(found.semivariances - 1) > found.margin
        panel.points(
            found.distances, found.semivariances, np.where(outside, colours.VERMILION, colours.DARK_GREY), 6
        )
        return self.words.variogram()

    def _correlogram(self, chart: Chart, found: Correlogram) -> Phrase:
        across = Axis(self.words.lag(self.source.label(self.source.spec.data.time or "")), whole=True)
        panel = chart.panel(across, self.words.label("correlation"), self._title("correlogram"))
        lags = np.arange(1.0, len(found.correlations) + 1)
        panel.boxes(lags - 0.5, -found.margin, lags + 0.5, found.margin, self.colour, 0.15)
        outside = np.abs(found.correlations) > found.margin
        panel.bars(lags, found.correlations, np.where(outside, colours.VERMILION, colours.GREY), 0.5)
        panel.rule(y=0, dashed=False)
        return self.words.correlogram(self.source.label(found.within) if found.within else None)


def _named(rows: Array, sizes: Array) -> list[int]:
    """The rows of the largest `sizes`, but for points that pool several."""
    return list(dict.fromkeys(int(row) for row in rows[largest(sizes, MOST_NAMED)] if row))
