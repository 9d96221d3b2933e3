"""The curves of the effect plots, with their confidence and prediction limits."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from glmflow.arrays import Index
from glmflow.engine.model_matrix import ModelMatrix
from glmflow.engine.problem import Predictor
from glmflow.inference.effects.panels import PanelPlan
from glmflow.inference.effects.predictors import FocalPredictors
from glmflow.inference.effects.views import View
from glmflow.inference.frames import Rows
from glmflow.inference.means.grid import count_of
from glmflow.inference.prediction.limits import prediction_limits
from glmflow.language.evaluator import Evaluator
from glmflow.language.values import Column, Factor, Frame


def curve_rows(
    predictors: FocalPredictors, panels: Sequence[PanelPlan], views: Sequence[View], confidence: float
) -> Iterator[Rows]:
    """All panels are worked out together, since the search for prediction limits costs most by the call."""
    model = predictors.model
    cells = [panel.cells(panel.position, panel.line) for panel in panels]
    joined = _joined([predictors.grid.at(own, model) for own in cells])
    keys = {
        "model": model.name,
        "panel": np.repeat(np.arange(len(panels)), [len(panel.line) for panel in panels]),
        "line": np.concatenate([panel.line for panel in panels]),
        "x": np.concatenate([panel.position for panel in panels]),
    }
    for view in views:
        estimate, _, low, high = view.at(model, joined).estimate(confidence)
        rows: Rows = {**keys, "view": view.name, "estimate": estimate, "conf_low": low, "conf_high": high}
        if view.line is not None:
            rows["line"] = view.line
        if view.quantity is None:
            rows |= _prediction_rows(predictors, panels, cells, joined, confidence)
        yield rows


def _prediction_rows(
    predictors: FocalPredictors,
    panels: Sequence[PanelPlan],
    cells: Sequence[dict[str, Column]],
    joined: Sequence[Predictor],
    confidence: float,
) -> Rows:
    """Each limit takes a search, so only some of a line's points get them."""
    wanted = np.concatenate([panel.predicted for panel in panels])
    ends = np.full((2, len(wanted)), np.nan)
    at = np.flatnonzero(wanted)
    if len(at):
        some = [predictor.take(at) for predictor in joined]
        model = predictors.model
        evaluator = _slopes_on(predictors, cells, at)
        ends[:, at] = prediction_limits(model, evaluator, model.linked(some), confidence, predictors=some)
    return {"pred_low": ends[0], "pred_high": ends[1]}


def _joined(parts: Sequence[Sequence[Predictor]]) -> list[Predictor]:
    return [
        replace(
            own[0],
            columns=ModelMatrix(np.hstack([one.columns.values for one in own])),
            offset=None if own[0].offset is None else np.concatenate([one.offset for one in own]),
        )
        for own in zip(*parts, strict=True)
    ]


def _slopes_on(predictors: FocalPredictors, cells: Sequence[dict[str, Column]], at: Index) -> Evaluator:
    """The variables of the random slopes in every cell: as set, or at their mean or their first level."""
    variables = predictors.variables
    slopes = (one for term in predictors.model.candidate.terms.random for one in term.effects.variables)
    columns: dict[str, Column] = {}
    for name in variables.names_in(slopes):
        column = variables[name].column
        if isinstance(column, Factor):
            codes = [getattr(own.get(name), "codes", np.zeros(count_of(own), np.intp)) for own in cells]
            columns[name] = replace(column, codes=np.concatenate(codes))
        else:
            usual = column[0] if predictors[name].has_levels else variables[name].mean
            columns[name] = np.concatenate([own.get(name, np.full(count_of(own), usual)) for own in cells])
    rows = np.arange(sum(map(count_of, cells))) + 1
    return variables.sample.on(Frame(columns, rows, "the grid").take(at), columns)
