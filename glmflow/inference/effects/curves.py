"""The curves of the effect plots, with their confidence and prediction limits."""

from collections.abc import Iterator, Sequence

import numpy as np

from glmflow.inference.effects.panels import PanelPlan
from glmflow.inference.effects.predictors import FocalPredictors
from glmflow.inference.effects.views import View
from glmflow.inference.frames import Rows
from glmflow.inference.prediction.limits import prediction_limits
from glmflow.model.fitted import FittedModel
from glmflow.model.gaps import notes_of
from glmflow.model.row_design import RowDesign


def curve_rows(
    predictors: FocalPredictors, panels: Sequence[PanelPlan], views: Sequence[View], confidence: float
) -> Iterator[Rows]:
    """All panels are worked out together, since the search for prediction limits costs most by the call."""
    model = predictors.model
    cells = [panel.cells(panel.position, panel.line) for panel in panels]
    joined = RowDesign.joined([predictors.grid.design_of(own, model) for own in cells])
    keys = {
        "model": model.name,
        "panel": np.repeat(np.arange(len(panels)), [len(panel.line) for panel in panels]),
        "line": np.concatenate([panel.line for panel in panels]),
        "x": np.concatenate([panel.position for panel in panels]),
    }
    for view in views:
        linked = view.at(model, joined)
        estimate, _, low, high = linked.estimate(confidence)
        rows: Rows = {**keys, "view": view.name, "estimate": estimate, "conf_low": low, "conf_high": high}
        rows["note"] = notes_of(linked.gaps)
        if view.line is not None:
            rows["line"] = view.line
        if view.quantity is None:
            rows |= _prediction_rows(model, panels, joined, confidence)
        yield rows


def _prediction_rows(
    model: FittedModel, panels: Sequence[PanelPlan], joined: RowDesign, confidence: float
) -> Rows:
    """Each limit takes a search, so only some of a line's points get them."""
    wanted = np.concatenate([panel.predicted for panel in panels])
    ends = np.full((2, len(wanted)), np.nan)
    if wanted.any():
        ends[:, wanted] = prediction_limits(model, joined.take(np.flatnonzero(wanted)), confidence)
    return {"pred_low": ends[0], "pred_high": ends[1]}
