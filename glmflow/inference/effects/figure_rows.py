"""All that one effect plot draws: its panels, its curves and its points."""

import json
from collections.abc import Iterator, Sequence

import numpy as np

from glmflow.inference.effects.curves import curve_rows
from glmflow.inference.effects.observed import Observed, point_rows
from glmflow.inference.effects.panels import PanelPlan, is_adjusted
from glmflow.inference.effects.predictors import FocalPredictors
from glmflow.inference.effects.published import plotted_values
from glmflow.inference.effects.views import View
from glmflow.inference.frames import Rows, some_of


def figure_curves(
    predictors: FocalPredictors,
    panels: Sequence[PanelPlan],
    views: Sequence[View],
    response: str,
    confidence: float,
) -> Iterator[tuple[Rows, Rows]]:
    """For each view, the curves to draw, and the same as rows of the table `effects`."""
    if not panels:
        return
    classes = predictors.model.block.outcome.levels or ()
    for view, rows in zip(views, curve_rows(predictors, panels, views, confidence), strict=True):
        drawn = np.array([view.varies_with(predictors, panel.x.name) for panel in panels])[rows["panel"]]
        if drawn.any():
            yield some_of(rows, drawn), some_of(plotted_values(rows, panels, response, classes), drawn)


def figure_panels(
    predictors: FocalPredictors,
    panels: Sequence[PanelPlan],
    response: str,
    observed: Observed | None,
    raw: bool = False,
) -> Iterator[tuple[Rows, Rows | None]]:
    """Each panel's description and its points, which are not adjusted if they are `raw`."""
    model = predictors.model
    classes: Rows = {}
    if not model.family.support.is_numeric:  # each class is then a line of every panel
        labels = json.dumps(model.block.outcome.levels)
        classes = {"lines": response, "line_labels": labels, "lines_ordered": True}
    for number, panel in enumerate(panels):
        keys = {"model": model.name, "panel": number}
        adjusted = not raw and is_adjusted(predictors, panel)
        points = keys | point_rows(predictors, panel, observed, adjusted) if observed else None
        yield keys | _about_panel(panel) | classes | {"adjusted": adjusted}, points


def points_shown(observed: Observed | None) -> Rows:
    return {
        "rows_shown": len(observed.rows) if observed else 0,
        "binned": bool(observed and observed.is_binned),
    }


def _about_panel(panel: PanelPlan) -> Rows:
    return {
        "x": panel.x.title,
        "levels": json.dumps(panel.x.labels if panel.x.has_levels else []),
        "is_date": panel.x.variable.is_date,
        "is_whole": not panel.x.has_levels and bool(np.all(panel.x.variable.numbers[:1000] % 1 == 0)),
        "log_x": panel.log_x,
        "lines": panel.lines.title if panel.lines else "",
        "line_labels": json.dumps(panel.lines.labels if panel.lines else []),
        "lines_ordered": False,
        "fixed": json.dumps([[focus.title, focus.labels[at]] for focus, at in panel.fixed]),
    }
