"""The `anova` table: a test of every term, even one inside an interaction, as by `car::Anova`.

Type II tests a term in the model without the terms that contain it. Type III tests it in the whole model,
with factors coded to sum to zero. Which test is used is left to `term_tests.py`, so a term that lies in no
other has the p-value that `terms` gives it.
"""

from copy import copy
from dataclasses import dataclass

import numpy as np

from glmflow.arrays import Array
from glmflow.candidates.block import Block
from glmflow.engine.model_matrix import ModelMatrix
from glmflow.inference.dropped_terms import DroppedTerm, FormulaTerms, formulas_of
from glmflow.inference.frames import Rows, stacked
from glmflow.inference.term_tests import tests_of
from glmflow.language.coding import full_codings, term_columns
from glmflow.language.evaluator import Evaluator
from glmflow.language.syntax import Expression
from glmflow.language.values import Factor, Matrix, Value
from glmflow.model.fitted import FittedModel
from glmflow.model.gaps import NOTES, Gap, gap_where, notes_of
from glmflow.model.study import Study, Tables
from glmflow.terms.design import Design, Layout


def tables_of(study: Study, model: FittedModel) -> Tables:
    is_third = study.spec.anova == 3
    coding = _summing_to_zero(model) if is_third else model.block
    terms = [
        term
        for named, layout in formulas_of(model)
        for term in FormulaTerms(model, named, layout, coding).hypotheses(is_third)
    ]
    parts = [_parametric_rows(study, model, terms, coding)] if terms else []
    parts += _smooth_rows(model)
    if not parts:
        return Tables()
    table = stacked([{"model": model.name, **rows} for rows in parts])
    return Tables({"anova": table.assign(type=study.spec.anova)})


def _parametric_rows(study: Study, model: FittedModel, dropped: list[DroppedTerm], coding: Block) -> Rows:
    rows: Rows = {
        "part": [term.part for term in dropped],
        "term": [term.coded.label for term in dropped],
        "df": np.array([term.df for term in dropped], float),
    }
    if model.uncertainty.has_p_values:
        tests = tests_of(study, model, dropped, coding)
        f = tests.get("f", np.nan)
        rows |= {
            "df_denominator": tests.get("df_denominator", np.nan),
            "statistic": np.where(np.isnan(f), tests["chisq"], f),
            "p_value": tests["p_value"],
            "test": tests["test"],
            "note": tests["note"],
        }
    else:
        statistic, p_contour = np.transpose([_contour(model, term.weights) for term in dropped])
        rows |= {"df_denominator": np.nan, "statistic": statistic, "p_value": np.nan, "test": "posterior"}
        rows["p_contour"] = p_contour
        rows["note"] = notes_of([term.untestable for term in dropped])
    return rows


def _contour(model: FittedModel, weights: Array | None) -> tuple[float, float]:
    """Zero's squared distance from the posterior's centre, in sds; and the share of draws further out.

    That share is the contour probability of Box & Tiao (1973), with elliptical contours.
    """
    if weights is None or not len(weights):
        return np.nan, np.nan
    draws = model.uncertainty.points @ weights.T
    centred = np.vstack([draws, np.zeros(len(weights))]) - draws.mean(axis=0)
    root = np.linalg.qr(centred[:-1], mode="r") / np.sqrt(len(draws) - 1)
    distances = np.sum(np.linalg.lstsq(root.T, centred.T)[0] ** 2, axis=0)
    return distances[-1], np.mean(distances[:-1] >= distances[-1])


def _smooth_rows(model: FittedModel) -> list[Rows]:
    """The tests of the table `smooths`, which hold every other term."""
    if model.block.is_parametric(model.member):
        return []
    from glmflow.inference.smooths import fitted, significance

    smooths = fitted.smooths_of(model)
    rows: Rows = {"part": "mean", "term": [one.smooth.label for one in smooths], "test": "smooth"}
    rows |= dict.fromkeys(("df", "df_denominator", "statistic", "p_value"), np.nan)
    if model.uncertainty.has_p_values:
        df, chisq, p_value = np.transpose(significance.tests_of(smooths, fitted.working(model).weights))
        rows |= {"df": df, "statistic": chisq, "p_value": p_value}
        if np.isfinite(residual_df := significance.residual_df(model)):
            rows |= {"df_denominator": residual_df, "statistic": chisq / df}
        causes = np.array([Gap.INFINITE if one.kept.any() else Gap.NO_COLUMNS for one in smooths])
        rows["note"] = notes_of(gap_where(np.isnan(p_value), causes))
    else:
        rows["note"] = NOTES[Gap.NO_SMOOTH_TEST]
    return [rows]


def _summing_to_zero(model: FittedModel) -> Block:
    """The model's block, with the columns of its terms made from centred indicators."""
    block = model.block
    designs = {
        named.name: _centred(named.design, layout) for named, layout in formulas_of(model) if named.design
    }
    return block.with_designs(designs)


def _centred(design: Design, layout: Layout) -> Design:
    terms = {coded.term: coded for coded in layout if coded.term}
    has_intercept = any(coded.term is None and len(coded.columns) for coded in layout)
    codings = full_codings(list(terms), has_intercept, design.is_factor, np.ones((1, len(terms)), bool))
    values = design.columns.values.copy()
    for (term, coded), (full,) in zip(terms.items(), codings, strict=True):
        if coded.has_factor:
            centred = {
                variable for variable, is_full in zip(term.variables, full, strict=True) if not is_full
            }
            values[coded.columns] = term_columns(term, full, _Centring(design.evaluator, centred)).values
    twin = copy(design)
    twin.columns = ModelMatrix(values)
    return twin


@dataclass(frozen=True)
class _Centring:
    """Gives each of some factors as its indicators less 1 / levels, which span what `contr.sum` does."""

    evaluator: Evaluator
    factors: set[Expression]

    def value(self, expression: Expression, /) -> Value:
        return self.evaluator.value(expression)

    def coded(self, expression: Expression, /) -> Value:
        value = self.evaluator.coded(expression)
        if expression not in self.factors or not isinstance(value, Factor):
            return value
        count = len(value.levels)
        return Matrix(np.equal.outer(np.arange(1, count), value.codes) - 1 / count, value.levels[1:])
