"""Which terms the best models hold, and the averaged coefficients."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from glmflow.arrays import Array, Mask
from glmflow.report.figures import Axis, Chart
from glmflow.report.figures.colours import BLUE, GREY, GRID, WHITE

HEIGHT = 300
THINNEST_RULED = 3 / HEIGHT


def terms_in_models(terms: Sequence[object], held: Mask, weights: Array) -> Chart:
    """A row for each model, best first and as tall as its weight. `held` is (models, terms)."""
    chart, edges = Chart(), np.append(0, -np.cumsum(weights))
    ticks = {-share / 100: f"{share}%" for share in (0, 25, 50, 75, 95)}
    panel = chart.panel(
        Axis(levels=terms), Axis("Cumulative weight", limits=(-1, 0), ticks=ticks, grid=False), height=HEIGHT
    )
    columns = np.arange(len(terms))
    panel.boxes(columns - 0.45, 0, columns + 0.45, edges[-1], GRID)
    # Runs of models that hold a term are one box, so that thin rows leave no seams.
    steps = np.diff(held.T.astype(int), prepend=0, append=0)
    (column, first), (_, last) = np.nonzero(steps > 0), np.nonzero(steps < 0)
    panel.boxes(column - 0.45, edges[first], column + 0.45, edges[last], BLUE)
    ruled = edges[1:][weights >= THINNEST_RULED]
    panel.segments(-np.inf, ruled, np.inf, ruled, WHITE, 0.75)
    if edges[-1] > -0.9:
        panel.text((len(terms) - 1) / 2, (edges[-1] - 1) / 2, "Models not drawn", GREY)
    panel.rule(y=-0.95)
    return chart


def averaged_coefficients(terms: Sequence[object], full: pd.DataFrame, conditional: pd.DataFrame) -> Chart:
    chart, rows = Chart(), np.arange(len(terms))
    panel = chart.panel("Averaged coefficient", Axis(levels=terms, grid=False), height=24 * len(terms) + 12)
    panel.rule(x=0)
    for label, table, shift, colour in (
        ("Full", full, -0.15, BLUE),
        ("Conditional", conditional, 0.2, GREY),
    ):
        panel.intervals(
            rows + shift, table["conf_low"], table["conf_high"], table["estimate"], colour, horizontal=True
        )
        chart.key(f"{label} average", colour)
    return chart
