"""The user's own figures, from `report.plots`."""

from dataclasses import dataclass
from typing import NamedTuple

from glmflow.model.record import Record
from glmflow.report.effects.described import DescribedModel
from glmflow.report.effects.records import EffectCurves, EffectModel, EffectPanel, EffectPoints
from glmflow.report.figures.effects import EffectChart
from glmflow.report.figures.svg import Figure
from glmflow.report.records import RankingRow
from glmflow.report.source import Source


@dataclass(frozen=True)
class PlotRow(Record, frame="plots"):
    plot: str
    reason: str  # why it could not be drawn, or else empty


@dataclass(frozen=True, kw_only=True)
class PlotModel(EffectModel, frame="plot_models"):
    """`several`, `has_numbers` and `has_factors` speak of the predictors that the figure holds."""

    plot: str
    is_rounded: bool  # whether a point has the colour or panel of a value that is only near its own


@dataclass(frozen=True)
class PlotPanel(EffectPanel, frame="plot_panels"):
    plot: str


class PlotCurves(EffectCurves, frame="plot_curves"):
    pass


class PlotPoints(EffectPoints, frame="plot_points"):
    pass


class OwnFigure(NamedTuple):
    heading: object
    figure: Figure | None
    reason: str = ""


def prepare(source: Source) -> list[OwnFigure]:
    models = {about.plot: about for about in source.read(PlotModel)}
    return [
        _drawn(source, models[row.plot]) if row.plot in models else OwnFigure(row.plot, None, row.reason)
        for row in source.read(PlotRow)
    ]


def _drawn(source: Source, about: PlotModel) -> OwnFigure:
    words = source.wording("figures")
    plot = source.spec.report.plots[about.plot]
    model = DescribedModel.of(source, about)
    panels = [panel for panel in source.read(PlotPanel) if panel.plot == about.plot]
    curves, points = PlotCurves.read(source.summary), PlotPoints.read(source.summary)
    chart, drawn = EffectChart(source, model, panels, curves, points, plain=True).draw()
    heading = plot.title or words.own_heading(model, list(map(source.label, plot.variables)))
    (ranked,) = source.read(RankingRow, [about.model])
    caption = words.own_caption(heading, model, drawn, ranked, is_named=plot.model is not None)
    return OwnFigure(heading, source.figure(f"plot-{about.plot}", chart, caption))
