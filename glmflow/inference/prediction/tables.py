"""Predictions for the rows of the spec's `predict` file."""

from collections.abc import Callable, Iterable
from functools import cache

import numpy as np

from glmflow.arrays import Array
from glmflow.candidates.comparison import Comparison
from glmflow.data.sample import Sample
from glmflow.data.table import Table
from glmflow.errors import GlmflowError, located, refusal
from glmflow.inference.frames import Rows, stacked
from glmflow.inference.prediction.averaged import AVERAGED, Weighted, averaged_columns, averaged_values
from glmflow.inference.prediction.limits import prediction_limits
from glmflow.language.evaluator import Evaluator
from glmflow.language.syntax import Expression, names_in
from glmflow.language.values import Factor
from glmflow.model.expectation import Estimate
from glmflow.model.fitted import FittedModel
from glmflow.model.marginal import expectation_of, expected_by
from glmflow.model.row_design import RowDesign
from glmflow.model.sizes import blank_response
from glmflow.model.study import Study, Tables
from glmflow.model.wald import critical_value
from glmflow.spec.schema import Spec

MIXTURE_MODELS = 24  # candidates drawn by weight to stand for all, in averaged prediction limits
SLIGHT = 1e-3  # a candidate of less weight cannot move a quantile, though its own limits be infinite


def new_rows(spec: Spec, comparison: Comparison, table: Table, labels: dict[str, str]) -> Evaluator:
    """The rows to predict, or with `by` the group's own if the file has that column. Refuses faulty ones."""
    sample = comparison.sample
    dataset = sample.dataset
    candidates = [
        block.members.candidate(member) if block.members.named else block.candidate
        for block in comparison.blocks
        for member in range(len(block) if block.members.named else 1)
    ]
    needed = list(dict.fromkeys(variable for one in candidates for variable in one.variables))
    offered = {*table.names, *(new for new, old in spec.data.rename.items() if old in table.names)}

    def available(name: str) -> bool:
        return name in offered or offered.issuperset(dataset.sources(name))

    sizes = _names(size for one in candidates for size in one.positive)
    optional = [name for name in sizes if name in sample.frame.columns and available(name)]
    with located(spec.place("predict"), "`predict`"):
        if AVERAGED in comparison.named:
            raise refusal(f"a model is named `{AVERAGED}`, as the averaged predictions are.", "Rename it.")
        evaluator = sample.on(table, [*_names(needed), *optional])
        if spec.by and available(spec.by):
            groups = dataset.new_rows(table, [spec.by], [spec.by]).columns[spec.by]
            assert not isinstance(groups, np.ndarray)
            own = np.array([level == labels["group"] for level in (*groups.levels, None)])[groups.codes]
            evaluator = sample.evaluator.on(evaluator.frame.take(own))
        for variable in needed:
            try:
                evaluator.value(variable)
            except GlmflowError:
                if not labels:
                    raise
                evaluator = _without_absent_levels(sample, evaluator, variable)
                evaluator.value(variable)
    return evaluator


def _without_absent_levels(sample: Sample, evaluator: Evaluator, variable: Expression) -> Evaluator:
    """Leave out the rows with a level that the data have, but that this group or response lacks."""
    names = _names([variable])
    whole = Evaluator(sample.dataset.frame(names, [name for name in names if name in sample.grouping]))
    new = whole.on(evaluator.frame).value(variable)
    own = sample.evaluator.value(variable)
    anywhere = whole.value(variable)
    if not (isinstance(new, Factor) and isinstance(own, Factor) and isinstance(anywhere, Factor)):
        return evaluator
    absent = np.array([*(level not in own.levels for level in anywhere.levels), False])
    return sample.evaluator.on(evaluator.frame.take(~absent[new.codes]))


def _names(expressions: Iterable[Expression]) -> list[str]:
    return list(dict.fromkeys(name.name for expression in expressions for name in names_in(expression)))


def prediction_tables(study: Study) -> Tables:
    if "predict" not in study.inputs:
        return Tables()
    evaluator = new_rows(study.spec, study.comparison, study.inputs["predict"], study.case.labels)
    if not len(evaluator.frame):
        return Tables()
    ranking = study.ranking
    detailed = {model.number for model in study.detailed}
    shown = [
        int(n)
        for n in study.tabled
        if ranking.usable[n] and (n < len(study.comparison.named) or n in detailed)
    ]
    predict = cache(lambda number: _predict(study.model(number), evaluator, study.spec.confidence))
    rows = {"row": evaluator.frame.rows}
    parts: list[Rows] = []
    for model in map(study.model, shown):
        keys = {"set": ranking.set_of(model.number).about.number, "model": model.name, **rows}
        parts.append({**keys, **_columns(*predict(model.number)), "expectation": expectation_of(model.block)})
    for one in study.averaged:
        values = averaged_values(study, one, lambda block, members: RowDesign.on(block, members, evaluator))
        limits = _averaged_limits(study, Weighted.of(one), values.estimate.estimate, predict)
        keys = {"set": one.set, "model": AVERAGED, **rows}
        parts.append({**keys, **_columns(values.estimate, limits), **averaged_columns(study, one, values)})
    return Tables({"predictions": stacked(parts)} if parts else {})


def _columns(estimate: Estimate, limits: Array) -> Rows:
    return {**estimate._asdict(), "pred_low": limits[0], "pred_high": limits[1]}


def _predict(model: FittedModel, evaluator: Evaluator, confidence: float) -> tuple[Estimate, Array]:
    """Limits for a new observation need its own trials or precision, where the model has them."""
    rows = RowDesign.on(model.block, np.array([model.member]), evaluator)
    estimate = expected_by(model, rows).estimate(confidence)
    if blank_response(model.block, evaluator, typical=False) is None:
        return estimate, np.full((2, len(rows)), np.nan)
    return estimate, prediction_limits(model, rows, confidence)


@np.errstate(all="ignore")  # a row far from the data may have an infinite mean
def _averaged_limits(
    study: Study, candidates: Weighted, estimate: Array, predict: Callable[[int], tuple[Estimate, Array]]
) -> Array:
    """For a new observation. Each side adds the spread between candidates to the reach within them."""
    if len(candidates.numbers) > MIXTURE_MODELS or candidates.weights.min() < SLIGHT:
        candidates = candidates.drawn(MIXTURE_MODELS)
    each = [predict(int(number)) for number in candidates.numbers]
    centres = np.array([own.estimate for own, _ in each])[:, None]
    limits = np.array([ends for _, ends in each])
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
