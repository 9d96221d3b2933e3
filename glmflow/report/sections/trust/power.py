"""The power curve."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from glmflow.report.figures import Axis, Chart, colours
from glmflow.report.figures.svg import Figure
from glmflow.report.sections.trust.records import PowerRow, RefitRun, run_of
from glmflow.report.source import Source
from glmflow.validation.margins import ENOUGH_POWER, size_needed

MOST_TERMS = 36
MOST_CURVES = 6
MOST_SIZES = 8


@dataclass(frozen=True)
class PowerDesign:
    """What was simulated. `assumed` holds the coefficients that the spec sets, in place of the estimates."""

    run: RefitRun
    model: str
    assumed: Mapping[str, float]
    simulations: int


@dataclass(frozen=True)
class PowerCurve:
    label: object
    points: list[PowerRow]  # by rising size

    @property
    def size_needed(self) -> int | None:
        return size_needed([point.n for point in self.points], [point.power for point in self.points])


@dataclass(frozen=True)
class PowerFacts:
    design: PowerDesign
    curves: list[PowerCurve]  # those shown, of `total`
    total: int
    sizes: list[list[PowerRow]]  # for each size that is tabled, the point of each curve
    largest_error: float
    untested: int
    figure: Figure | None
    enough: float = ENOUGH_POWER


def power_design(source: Source) -> PowerDesign | None:
    run = run_of(source, "power")
    rows = source.read(PowerRow, most=1)
    if run is None or not rows:
        return None
    asked = source.spec.validation and source.spec.validation.power
    return PowerDesign(run, rows[0].model, asked.coefficients if asked else {}, rows[0].simulations)


def power_facts(source: Source) -> PowerFacts | None:
    if (design := power_design(source)) is None:
        return None
    rows = source.read(PowerRow)
    by_term: dict[str, list[PowerRow]] = defaultdict(list)
    for row in rows:
        by_term[row.term].append(row)
    curves = [PowerCurve(source.label(term), points) for term, points in by_term.items()][:MOST_TERMS]
    places = np.unique(np.linspace(0, len(curves[0].points) - 1, MOST_SIZES).round().astype(int))
    return PowerFacts(
        design=design,
        curves=curves,
        total=len(by_term),
        sizes=[[curve.points[place] for curve in curves] for place in places],
        largest_error=max(row.mc_error for row in rows),
        untested=sum(row.untested for row in rows),
        figure=_figure(source, curves[:MOST_CURVES]),
    )


def _figure(source: Source, curves: list[PowerCurve]) -> Figure | None:
    if len(curves[0].points) < 2:
        return None
    words = source.wording("trust")
    chart = Chart(columns=1)
    panel = chart.panel(
        x=Axis(words.size_axis(), whole=True), y=Axis(words.power_axis(), limits=(0, 1.03), percent=True)
    )
    panel.rule(y=ENOUGH_POWER)
    for position, curve in enumerate(curves):
        colour = colours.series(position)
        sizes = [point.n for point in curve.points]
        power = np.array([point.power for point in curve.points])
        reach = 2 * np.array([point.mc_error for point in curve.points])
        panel.band(sizes, (power - reach).clip(min=0), (power + reach).clip(max=1), colour)
        panel.line(sizes, power, colour, label=curve.label)
        panel.points(sizes, power, colour, size=6, opacity=1)
    return source.figure("power", chart, words.power_caption())
