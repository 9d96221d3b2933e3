"""Predictions for the rows of the spec's `predict` file."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from glmflow.arrays import Array, Index, slices, some_rows
from glmflow.candidates.block import Block
from glmflow.inference.frames import Rows
from glmflow.inference.prediction.averaged import (
    AVERAGED,
    AveragedValues,
    Weighted,
    averaged_columns,
    averaged_values,
)
from glmflow.inference.prediction.in_groups import expected_in_groups, group_share
from glmflow.inference.prediction.limits import has_new_limits, prediction_limits
from glmflow.inference.prediction.new_rows import NewRows, candidates_of, names_by_row, new_rows, texts
from glmflow.language.evaluator import Evaluator
from glmflow.model.expectation import Estimate
from glmflow.model.fitted import FittedModel
from glmflow.model.gaps import NOTE_OF_CODE, Gap, gap_where
from glmflow.model.known_groups import known_groups
from glmflow.model.marginal import expectation_of, expected_by
from glmflow.model.row_design import RowDesign
from glmflow.model.sizes import blank_response
from glmflow.model.study import Study, Tables
from glmflow.model.wald import critical_value

MIXTURE_MODELS = 24  # candidates drawn by weight to stand for all, in averaged prediction limits
SLIGHT = 1e-3  # a candidate of less weight cannot move a quantile, though its own limits be infinite
MOST_SITES = 1000  # marked on a map
CELLS_AT_ONCE = 2**20  # draws times rows
OWN_COLUMNS = (
    *("set", "model", "row", *Estimate._fields, "pred_low", "pred_high"),
    *("expectation", "left_out", "weight_left_out", "outside", "new_groups", "note"),
)


class Predicted(NamedTuple):
    estimate: Estimate
    new_limits: Array  # (2, rows), for a new observation
    gaps: Index


def prediction_tables(study: Study) -> Tables:
    if study.spec.predict is None:
        return Tables()
    new = new_rows(study.spec, study.comparison, study.inputs["predict"], study.case.labels)
    evaluator = new.evaluator
    if not len(evaluator.frame):
        return Tables()
    ranking = study.ranking
    are_known = study.spec.predict.groups == "known"
    detailed = {model.number for model in study.detailed}
    shown = [
        int(n)
        for n in study.tabled
        if ranking.usable[n] and (n < len(study.comparison.named) or n in detailed)
    ]

    def design_of(block: Block, members: Index) -> RowDesign:
        rows = RowDesign.on(block, members, evaluator)
        return rows.in_groups(known_groups(block, evaluator)) if are_known else rows

    @cache
    def predict(number: int) -> Predicted:
        model = study.model(number)
        rows = design_of(model.block, np.array([model.member]))
        has_sizes = blank_response(model.block, evaluator, typical=False) is not None
        return _predict(model, rows, has_sizes, study.spec.confidence)

    frames = []
    for model in map(study.model, shown):
        columns = {**_columns(predict(model.number)), "expectation": expectation_of(model.block)}
        columns["outside"] = new.outside([model.candidate])
        if are_known:
            columns["new_groups"] = _new_groups([model.block], evaluator)
        frames.append(_frame(ranking.set_of(model.number).about.number, model.name, new, columns))
    for one in study.averaged:
        candidates = Weighted.of(one)
        if len(candidates.numbers) == 1:
            estimate, limits, gaps = predict(int(candidates.numbers[0]))
            values = AveragedValues(estimate, np.full(len(gaps), -1), np.zeros(len(gaps)), gaps)
        else:
            values = averaged_values(study, one, design_of)
            limits = _averaged_limits(study, candidates, values.estimate.estimate, predict)
        columns = {
            **_columns(Predicted(values.estimate, limits, values.gaps)),
            **averaged_columns(study, one, values),
        }
        columns["left_out"] = pd.array(columns["left_out"], dtype="str")
        columns["outside"] = new.outside(candidates_of(study.comparison, one.numbers))
        if are_known:
            blocks = (
                study.comparison.blocks[index] for index, _, _ in study.comparison.by_block(one.numbers)
            )
            columns["new_groups"] = _new_groups(blocks, evaluator)
        frames.append(_frame(one.set, AVERAGED, new, columns))
    if not frames:
        return Tables()
    table = pd.concat(frames, ignore_index=True)
    last = [name for name in OWN_COLUMNS[3:] if name in table]
    return Tables({"predictions": table[[*table.columns.drop(last), *last]]}, _map_details(study, new))


def _map_details(study: Study, new: NewRows) -> dict[str, pd.DataFrame]:
    """The columns that place the predictions, and where some of the rows fitted lie."""
    if not new.coordinates:
        return {}
    details = {"prediction_map": pd.DataFrame([new.coordinates], columns=["east", "north"])}
    east, north = (new.sample.frame.columns.get(name) for name in new.coordinates)
    if isinstance(east, np.ndarray) and isinstance(north, np.ndarray):
        sites = pd.DataFrame({"east": east, "north": north}).dropna().drop_duplicates()
        details["prediction_sites"] = sites.take(some_rows(len(sites), MOST_SITES, study.rng("sites")))
    return details


def kept_name(name: str) -> str:
    """That of a column under `keep`, in the table."""
    return f"`{name}`" if name in OWN_COLUMNS else name


def _frame(number: int, model: str, new: NewRows, columns: Rows) -> pd.DataFrame:
    rows = new.evaluator.frame.rows
    kept = {kept_name(name): column for name, column in new.kept.items()}
    cells: Rows = {"set": np.full(len(rows), number), "model": model, "row": rows, **kept, **columns}
    for name, own in cells.items():
        if isinstance(own, str):
            cells[name] = texts([own], np.zeros(len(rows), np.intp))
    return pd.DataFrame(cells, copy=False)


def _new_groups(blocks: Iterable[Block], evaluator: Evaluator) -> pd.Series:
    """For each row, the grouping factors of which it has no level that was fitted."""
    names, marks = [], []
    for block in blocks:
        if (known := known_groups(block, evaluator)) is not None:
            names += [part.group for part in block.random]
            marks += known.is_new()
    return names_by_row(names, marks, len(evaluator.frame))


def _columns(predicted: Predicted) -> Rows:
    low, high = predicted.new_limits
    note = texts(NOTE_OF_CODE, predicted.gaps)
    return {**predicted.estimate._asdict(), "pred_low": low, "pred_high": high, "note": note}


def _predict(model: FittedModel, rows: RowDesign, has_sizes: bool, confidence: float) -> Predicted:
    """Limits for a new observation need its own trials or precision, where the model has them."""
    runs = slices(len(rows), CELLS_AT_ONCE // len(model.uncertainty.points))
    found = [
        _predict_run(model, rows.take(np.arange(run.start, run.stop)), has_sizes, confidence) for run in runs
    ]
    estimate, limits, gaps = (np.concatenate(own, axis=-1) for own in zip(*found, strict=True))
    return Predicted(Estimate(*estimate), limits, gaps)


def _predict_run(model: FittedModel, rows: RowDesign, has_sizes: bool, confidence: float) -> Predicted:
    limits = np.full((2, len(rows)), np.nan)
    if rows.known is None:
        linked = expected_by(model, rows)
        limits = prediction_limits(model, rows, confidence) if has_sizes else limits
    else:
        share = group_share(model.uncertainty, rows.known)
        linked = expected_in_groups(model.uncertainty, np.array([model.member]), rows, share)
        limits = prediction_limits(model, rows, confidence, share) if has_sizes else limits
    gaps = linked.gaps
    if has_sizes and has_new_limits(model):
        lacks_size = rows.y is not None and np.isnan(
            rows.y.size * (1 if rows.y.precision is None else rows.y.precision)
        )
        cause = np.where(lacks_size, Gap.MISSING, Gap.NO_NEW_LIMITS)
        gaps = np.where(gaps, gaps, gap_where(np.isnan(limits).any(axis=0), cause))
    return Predicted(linked.estimate(confidence), limits, gaps)


@np.errstate(all="ignore")  # a row far from the data may have an infinite mean
def _averaged_limits(
    study: Study, candidates: Weighted, estimate: Array, predict: Callable[[int], Predicted]
) -> Array:
    """For a new observation. Each side adds the spread between candidates to the reach within them."""
    if len(candidates.numbers) > MIXTURE_MODELS or candidates.weights.min() < SLIGHT:
        candidates = candidates.drawn(MIXTURE_MODELS)
    each = [predict(int(number)) for number in candidates.numbers]
    centres = np.array([own.estimate.estimate for own in each])[:, None]
    limits = np.array([own.new_limits for own in each])
    within = (limits - centres) ** 2
    between = (critical_value(study.spec.confidence, np.inf) * (centres - estimate)) ** 2
    has_mean = ~np.isnan(centres)
    weights = candidates.weights[:, None, None] * has_mean
    below, above = np.sqrt((weights * np.where(has_mean, within + between, 0)).sum(0) / weights.sum(0))
    ends = np.array([estimate - below, estimate + above])
    best = study.model(int(candidates.numbers[0]))
    if best.family.support.measure == "probability" and best.problem.y.trials is None:
        ends = np.round(ends)
    return np.asarray(np.clip(ends, np.fmin.reduce(limits), np.fmax.reduce(limits)))
