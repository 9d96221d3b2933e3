"""Gather one model's effects for the report."""

import json
from collections.abc import Iterator

import numpy as np

from glmflow.candidates.survival import censoring_of
from glmflow.families.base import Family
from glmflow.inference.effects.coefficients import coefficient_limits
from glmflow.inference.effects.figure_rows import figure_curves, figure_panels, points_shown
from glmflow.inference.effects.interactions import interactions
from glmflow.inference.effects.observed import observed_for
from glmflow.inference.effects.panels import plan_panels
from glmflow.inference.effects.predictors import FocalPredictors
from glmflow.inference.effects.published import effect_sizes
from glmflow.inference.effects.statements import marginal_statements, statements
from glmflow.inference.effects.subjects import subjects_of
from glmflow.inference.effects.terms import columns_used, term_predictors
from glmflow.inference.effects.views import views_of
from glmflow.inference.frames import Rows
from glmflow.inference.means.grid import ReferenceGrid
from glmflow.language.deparse import deparse
from glmflow.language.syntax import Call, Name
from glmflow.language.transform import unwrapped
from glmflow.language.values import Factor, Matrix
from glmflow.model.fitted import FittedModel
from glmflow.model.marginal import asks_for_mean, expectation_of, keeps_effects
from glmflow.model.study import Study

MOST_MODELS = 6
PUBLISHED = ("effects", "effect_sizes")


def described_models(study: Study) -> list[FittedModel]:
    """Those that get figures and sentences: each set's best, any that the spec names, and the next best."""
    asked = {study.comparison.find(name) for name in study.spec.report.detail}
    first = asked | {one.best for one in study.ranking.sets}
    room = max(MOST_MODELS - sum(model.number in first for model in study.detailed), 0)
    others = [model for model in study.detailed if model.number not in first][:room]
    return [model for model in study.detailed if model.number in first or model in others]


def effect_rows(study: Study, model: FittedModel, grid: ReferenceGrid) -> Iterator[tuple[str, Rows | None]]:
    """Rows for frames, by name: those in `PUBLISHED` are tables, and the others `details`."""
    predictors = FocalPredictors(model, grid)
    confidence = study.spec.confidence
    views = views_of(predictors)
    panels, undrawn = plan_panels(predictors, views)
    about = {"model": model.name, **about_model(predictors), "undrawn": json.dumps(undrawn)}
    yield "effect_coefficients", coefficient_limits(model, grid.variables, confidence)
    for rows in interactions(predictors, confidence):
        yield "effect_interactions", rows
    for rows in statements(predictors, confidence, study.spec.data.time):
        yield "effect_statements", rows
        yield "effect_sizes", effect_sizes(rows)
    for rows in marginal_statements(predictors, confidence):
        yield "marginal_statements", rows
    for rows in term_predictors(predictors):
        yield "effect_terms", rows
    for curves, values in figure_curves(predictors, panels, views, about["response"], confidence):
        yield "effect_curves", curves
        yield "effects", values
    observed = observed_for(predictors, panels, study.rng("effects")) if panels else None
    for panel, points in figure_panels(predictors, panels, about["response"], observed):
        yield "effect_panels", panel
        yield "effect_points", points
    yield "effect_models", {**about, **points_shown(observed)}


def about_model(predictors: FocalPredictors) -> Rows:
    model = predictors.model
    family = model.family
    transform = model.block.outcome.transform
    left = unwrapped(model.candidate.left)
    is_undone = family.has_linked_mean and transform is not None and transform.column is not None
    response = left.name if isinstance(left, Name) else deparse(left)
    if isinstance(left, Call) and left.function == "cbind":
        response = deparse(left.arguments[0])
    if censoring := censoring_of(left):
        left = unwrapped(censoring.value)
        response = left.name if isinstance(left, Name) else deparse(left)
    reading = subjects_of(model, predictors.grid.at({}, model))[0].reading
    names = {name for group in predictors.groups() for name in group}
    exposures = (predictors.variables[name] for name in predictors.exposures)
    typical = _measure(model, is_undone and not isinstance(left, Name), reading.kind)
    block = model.block
    gives_mean = asks_for_mean(block) and expectation_of(block) == "mean"
    value_measure = "mean" if gives_mean and typical in ("geometric", "typical") else typical
    return {
        "response": transform.column if is_undone and transform else response,
        "is_column": is_undone or isinstance(left, Name),
        "measure": value_measure if family.has_linked_mean and keeps_effects(block) else typical,
        "value_measure": value_measure,
        # Mixed with its zeros, any kind of mean makes a plain expected value.
        "whole_measure": value_measure if family.conditional is family else "mean",
        "is_transformed": typical in ("geometric", "typical"),
        "is_logged": typical == "geometric" and family.has_linked_mean,
        "is_typical": expectation_of(block) == "typical",
        "within_group": bool(block.random) and not keeps_effects(block),
        "success": model.block.success or "",
        "mean_trials": model.block.mean_trials or 0,
        "has_scale": "dispersion" in family.parts,
        "truncated": family.truncates,
        "ratio_name": _ratio_name(family),
        "several": len(predictors.groups()) > 1,
        "has_numbers": any(not predictors[name].has_levels for name in names),
        "has_factors": any(predictors[name].has_levels for name in names),
        "interacts": any(len(group) > 1 for group in predictors.groups()),
        "columns": json.dumps(columns_used(predictors)),
        "rows": model.block.design.rows,
        "exposures": json.dumps(
            [[one.name, one.mean] for one in exposures if not isinstance(one.column, Factor)]
        ),
    }


def _ratio_name(family: Family) -> str:
    if family.weights_are == "trials":
        return "risk ratio"
    return {"probability": "rate ratio", "partial": "hazard ratio"}.get(family.support.measure, "ratio")


def _measure(model: FittedModel, is_undone: bool, reading: str) -> str:
    """What kind of value the mean's predictor gives, if it is merely taken back to the response."""
    if not model.family.support.is_numeric:
        return "class"
    if not model.family.has_row_distribution:
        return "hazard"
    if model.family.weights_are == "trials":
        y = model.problem.y
        if isinstance(model.sample.evaluator.value(model.candidate.left), Matrix):
            return "share"
        return "outcome" if y.trials is None and np.array_equal(y.values, y.values.round()) else "proportion"
    if reading == "ratio" and model.problem.likelihood.link.name != "log":
        return "geometric"
    return "typical" if is_undone and reading != "difference" else "mean"
