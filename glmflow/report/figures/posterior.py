"""Charts of a posterior's densities and traces. `parameter` counts a model's rows of `priors`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.report.arrays import ColumnArrays
from glmflow.report.figures import Axis, Chart, colours
from glmflow.report.source import Source

LOW_PANEL = 110


@dataclass(frozen=True, eq=False)
class PosteriorDensities(ColumnArrays, frame="posterior_densities"):
    parameter: Index
    value: Array
    posterior: Array
    prior: Array


@dataclass(frozen=True, eq=False)
class PosteriorTraces(ColumnArrays, frame="posterior_traces"):
    model: np.ndarray
    parameter: Index
    chain: Index
    draw: Index
    value: Array


def density_chart(
    source: Source, densities: PosteriorDensities, titles: Sequence[object], colour: str
) -> Chart:
    words = source.wording("posterior")
    chart = Chart(columns=3)
    for own in densities.split(densities.parameter):
        top = 1.15 * np.fmax.reduce(own.posterior)
        y = Axis(limits=(0, top or None), ticks={}, grid=False)
        panel = chart.panel(y=y, title=titles[own.parameter[0]], height=LOW_PANEL)
        panel.band(own.value, 0, own.posterior, colour)
        panel.line(own.value, own.posterior, colour)
        panel.line(own.value, own.prior, colours.DARK_GREY, 1.5, dashed=True, fit=False)
    chart.key(words.label("posterior"), colour, "line")
    chart.key(words.label("prior"), colours.DARK_GREY, "line", dashed=True)
    return chart


def trace_chart(source: Source, traces: PosteriorTraces, titles: Sequence[object]) -> Chart:
    words = source.wording("posterior")
    chart = Chart(columns=3)
    across = Axis(words.label("draw"), whole=True, grid=False)
    for own in traces.split(traces.parameter):
        panel = chart.panel(across, title=titles[own.parameter[0]], height=LOW_PANEL)
        for chain in own.split(own.chain):
            panel.line(chain.draw, chain.value, colours.series(chain.chain[0] - 1), 0.7, opacity=0.7)
    for number in np.unique(traces.chain).tolist():
        chart.key(words.chain_key(number), colours.series(number - 1), "line")
    return chart
