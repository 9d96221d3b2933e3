"""Which terms the best models hold, and the averaged coefficients."""

from collections.abc import Sequence

import numpy as np

from glmflow.arrays import Array, Mask
from glmflow.report.figures import Axis, Chart
from glmflow.report.figures.colours import BLUE, GREY, GRID, WHITE
from glmflow.report.records import AveragedRow
from glmflow.report.templating import Wording

HEIGHT = 300
THINNEST_RULED = 3 / HEIGHT


def terms_in_models(
    terms: Sequence[object], held: Mask, weights: Array, words: Wording, are_of_all: bool = True
) -> Chart:
    """A row for each model, best first and as tall as its weight. `held` is (models, terms).

    Unless the weights `are_of_all` the candidates, they mark out no confidence set.
    """
    chart = Chart()
    edges = np.append(0, -np.cumsum(weights))
    ticks = {-share / 100: f"{share}%" for share in (0, 25, 50, 75, 95 if are_of_all else 100)}
    cumulative = Axis(str(words.weight_axis(are_of_all)), limits=(-1, 0), ticks=ticks, grid=False)
    panel = chart.panel(Axis(levels=terms), cumulative, height=HEIGHT)
    columns = np.arange(len(terms))
    panel.boxes(columns - 0.45, 0, columns + 0.45, edges[-1], GRID)
    # Runs of models that hold a term are one box, so that thin rows leave no seams.
    steps = np.diff(held.T.astype(int), prepend=0, append=0)
    column, first = np.nonzero(steps > 0)
    _, last = np.nonzero(steps < 0)
    panel.boxes(column - 0.45, edges[first], column + 0.45, edges[last], BLUE)
    ruled = edges[1:][weights >= THINNEST_RULED]
    panel.segments(-np.inf, ruled, np.inf, ruled, WHITE, 0.75)
    if edges[-1] > -0.9:
        panel.text((len(terms) - 1) / 2, (edges[-1] - 1) / 2, str(words.not_drawn()), GREY)
    if are_of_all:
        panel.rule(y=-0.95)
    return chart


def averaged_coefficients(
    terms: Sequence[object], full: Sequence[AveragedRow], conditional: Sequence[AveragedRow], words: Wording
) -> Chart:
    chart = Chart()
    places = np.arange(len(terms))
    panel = chart.panel(str(words.axis()), Axis(levels=terms, grid=False), height=24 * len(terms) + 12)
    panel.rule(x=0)
    kinds = ("full", full, -0.15, BLUE), ("conditional", conditional, 0.2, GREY)
    for series, (kind, rows, shift, colour) in enumerate(kinds):
        low, high, estimate = np.array([(row.conf_low, row.conf_high, row.estimate) for row in rows], float).T
        panel.intervals(places + shift, low, high, estimate, colour, horizontal=True, series=series)
        chart.key(str(words.key(kind)), colour, series=series)
    return chart
