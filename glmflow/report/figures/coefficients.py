"""The coefficient plot: a panel for each part of a model, with limits at two levels."""

from collections.abc import Sequence

import numpy as np

from glmflow.model.info import ModelInfo
from glmflow.report.effects.records import PlottedCoefficient
from glmflow.report.figures import Axis, Chart
from glmflow.report.source import Source


def coefficient_chart(source: Source, model: ModelInfo, rows: Sequence[PlottedCoefficient]) -> Chart:
    words = source.wording("effects")
    colour = source.colour(model.model)
    chart = Chart(columns=1)
    parts = list(dict.fromkeys(row.part for row in rows))
    for part in parts:
        own = [row for row in rows if row.part == part]
        names = [words.coefficient_name(source.label(row.term), row.per_sd) for row in own]
        title = "" if parts == ["mean"] else words.part_title(part)
        panel = chart.panel(words.coefficient_axis(part, model.link), Axis(levels=names), title)
        panel.rule(x=0)
        at = np.arange(len(own))
        low, high = np.array([(row.conf_low, row.conf_high) for row in own], float).T
        panel.intervals(at, low, high, colour=colour, width=1.2, horizontal=True)
        low, high = np.array([(row.inner_low, row.inner_high) for row in own], float).T
        panel.intervals(at, low, high, [row.estimate for row in own], colour, width=4, horizontal=True)
    return chart
