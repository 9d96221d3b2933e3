"""The figure of a request: each estimate with its limits, and the first model's letters."""

import numpy as np

from glmflow.report.figures import Axis, Chart
from glmflow.report.figures.svg import Figure
from glmflow.report.sections.means.answers import ModelAnswer
from glmflow.report.sections.means.tables import targets
from glmflow.report.source import Source
from glmflow.report.tables import Column

MOST_ROWS = 30
MOST_MODELS = 3
WIDE_RATIO = 8  # of the greatest dose to the least, past which the axis is in logarithms
LETTER_ROOM = 12  # pixels above a point


def figure_of(source: Source, answers: list[ModelAnswer]) -> Figure | None:
    """The first models, and the last, which is any average."""
    words = source.wording("means")
    shown = [*answers[:-1][: MOST_MODELS - 1], answers[-1]]
    first = shown[0]
    is_solved = first.table == "solutions"
    variables = [
        *first.variables,
        *([Column(words.target_header(first), targets(first.rows))] if is_solved else []),
    ]
    varying = [variable for variable in variables if len(set(variable.cells)) > 1]
    if not varying or first.total > MOST_ROWS:
        return None
    cells = [", ".join(map(str, own)) for own in zip(*(variable.cells for variable in varying), strict=True)]
    has_letters = any(row.letters for row in first.rows)
    across = _solution_axis(words.axis(first), first) if is_solved else Axis(words.axis(first))
    down = Axis(", ".join(str(variable.header) for variable in varying), cells)
    row_height = 18 + 8 * len(shown) + LETTER_ROOM * has_letters
    chart = Chart(columns=1)
    panel = chart.panel(across, down, height=len(cells) * row_height)
    if first.table == "slopes":
        panel.rule(x=0)
    for position, answer in enumerate(shown):
        shift = 9 * (position - (len(shown) - 1) / 2) + LETTER_ROOM * has_letters / 3
        at = np.arange(len(cells)) + shift / row_height
        low, high, estimate = np.array([(r.conf_low, r.conf_high, r.estimate) for r in answer.rows], float).T
        if is_solved:  # an open limit runs to the edge
            low, high = (
                np.where(np.isnan(end), estimate + side * np.inf, end) for side, end in ((-1, low), (1, high))
            )
        colour = source.colour(answer.model)
        panel.intervals(at, low, high, estimate, colour, horizontal=True, series=position)
        for place, row in zip(at, answer.rows, strict=True):
            if answer is first and row.letters and row.estimate is not None:
                panel.text(row.estimate, place - LETTER_ROOM / row_height, row.letters)
        if len(shown) > 1:
            chart.key(answer.model, colour, series=position)
    return source.figure(f"{first.table}-{first.name}", chart, words.caption(first, len(shown) > 1))


def _solution_axis(label: object, answer: ModelAnswer) -> Axis:
    assert answer.scale
    ends = [end for row in answer.rows for end in (row.conf_low, row.conf_high) if end is not None]
    is_wide = answer.scale.reading == "ratio" and 0 < WIDE_RATIO * min(ends, default=0) < max(ends, default=0)
    return Axis(label, log=is_wide, dates=answer.scale.is_date)
