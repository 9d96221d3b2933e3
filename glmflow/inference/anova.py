"""The `anova` table: a test of every term, even one inside an interaction, as by `car::Anova`.

Type II tests a term in the model without the terms that contain it. Type III tests it in the whole model,
with factors coded to sum to zero. Which test is used is left to `term_tests.py`, so a term that lies in no
other has the p-value that `terms` gives it.
"""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.candidates.block import Block, NamedPredictor
from glmflow.candidates.lattice import margins_among
from glmflow.engine.model_matrix import ModelMatrix
from glmflow.inference.frames import Rows, stacked
from glmflow.inference.term_tests import DroppedTerm, formulas_of, mask_without, tests_of
from glmflow.language.coding import full_codings, term_columns
from glmflow.language.evaluator import Evaluator
from glmflow.language.syntax import Expression
from glmflow.language.values import Factor, Matrix, Value
from glmflow.model.fitted import FittedModel
from glmflow.model.study import Study, Tables
from glmflow.terms.design import CodedTerm, Design, Layout

ROUNDING = 1e-9  # of the largest weight of a hypothesis, on columns of unit length
NO_COLUMNS = "Other terms can stand in for it."
NO_SMOOTH_TEST = "A posterior has no test of a smooth. Compare the model with one that lacks it."
NO_CELLS = (
    "Type III needs rows in every combination of the levels that it is averaged over. Write `anova: 2`."
)


def tables_of(study: Study, model: FittedModel) -> Tables:
    is_third = study.spec.anova == 3
    coding = _summing_to_zero(model) if is_third else model.block
    terms = [
        term
        for named, layout in formulas_of(model)
        for term in _Formula(model, named, layout, coding).hypotheses(is_third)
    ]
    parts = [_parametric_rows(study, model, terms, coding)] if terms else []
    parts += _smooth_rows(model)
    if not parts:
        return Tables()
    table = stacked([{"model": model.name, **rows} for rows in parts])
    return Tables({"anova": table.assign(type=study.spec.anova)})


def _parametric_rows(
    study: Study, model: FittedModel, terms: list[tuple[DroppedTerm, str | None]], coding: Block
) -> Rows:
    dropped = [term for term, _ in terms]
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
        }
    else:
        statistic, p_contour = np.transpose([_contour(model, term.weights) for term in dropped])
        rows |= {"df_denominator": np.nan, "statistic": statistic, "p_value": np.nan, "test": "posterior"}
        rows["p_contour"] = p_contour
    return rows | {"note": [note for _, note in terms]}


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
    else:
        rows["note"] = NO_SMOOTH_TEST
    return [rows]


class _Formula:
    """One of a model's formulas. `design` holds the columns that terms are dropped from."""

    def __init__(self, model: FittedModel, named: NamedPredictor, layout: Layout, coding: Block) -> None:
        design = coding.predictors[named.name].design
        assert design is not None and named.design is not None
        self.model = model
        self.named = named
        self.layout = layout
        self.design = design
        self.whole = self._free(())
        self.on_coefficients = self._coordinates(named.design)

    def hypotheses(self, is_third: bool) -> Iterator[tuple[DroppedTerm, str | None]]:
        """Each parametric term's, with the reason if it has no test."""
        terms = {coded.term: coded for coded in self.layout if coded.term and coded.is_parametric}
        contains = margins_among(list(terms))
        for coded, is_above in zip(terms.values(), contains.T, strict=True):
            above = tuple(other for other, is_one in zip(terms.values(), is_above, strict=True) if is_one)
            absent = () if is_third else above
            larger, smaller = (self._mask(without) for without in (absent, (*absent, coded)))
            term = DroppedTerm(self.named.name, coded, larger, smaller, self._weights(absent, coded))
            if is_third and above and term.df < len(coded.columns):
                yield term._replace(mask=larger, weights=np.zeros((0, len(larger)))), NO_CELLS
            else:
                yield term, None if term.df else NO_COLUMNS

    def _mask(self, without: Layout) -> Mask:
        return mask_without(self.model, self.named.slots, self.design, self.layout, without)

    def _free(self, without: Layout) -> Index:
        """The independent columns of the other terms, less those that a penalty identifies."""
        layout = tuple(coded for coded in self.layout if coded not in without)
        return np.flatnonzero(self.design.mask_of(layout) & ~self.design.shrunk)

    def _coordinates(self, fitted: Design) -> Array:
        """(`whole`, coefficients): from the model's coefficients to those of our columns, at unit length."""
        ours = self.design.columns
        own = np.flatnonzero(fitted.mask_of(self.layout) & ~fitted.shrunk)
        matrix: Array = np.eye(len(own))
        if fitted is not self.design:
            basis = ours.values[self.whole].T / ours.lengths[self.whole]
            theirs = fitted.columns.values[own].T / fitted.columns.lengths[own]
            matrix = np.asarray(np.linalg.lstsq(basis, theirs)[0], float)
            matrix[np.abs(matrix) < ROUNDING] = 0
        coordinates = np.zeros((len(self.whole), len(self.model.mask)))
        coordinates[:, self.named.slots.start + own] = matrix * fitted.columns.lengths[own]
        return coordinates

    def _constraints(self, without: Layout) -> Array:
        """The combinations of the model's coefficients that are zero without these terms."""
        kept = self._free(without)
        columns = self.design.columns
        if np.isin(kept, self.whole).all():
            is_lost = ~np.isin(self.whole, kept)
            return np.asarray(self.on_coefficients[is_lost] / columns.lengths[self.whole[is_lost], None])
        # A column that was aliased now stands in for some that are lost.
        ours, theirs = (columns.factor[:, own] / columns.lengths[own] for own in (self.whole, kept))
        outside = np.linalg.svd(np.linalg.lstsq(ours, theirs)[0])[0][:, len(kept) :].T
        return np.asarray(np.where(np.abs(outside) < ROUNDING, 0, outside) @ self.on_coefficients)

    def _weights(self, absent: Layout, coded: CodedTerm) -> Array | None:
        """What the term adds where the `absent` are zero: its part that is uncorrelated with them."""
        both = self._constraints((*absent, coded)) * self.model.mask
        given = self._constraints(absent) * self.model.mask
        if not len(given):
            return np.asarray(both)
        roots = [own @ self.model.root for own in (both, given)]
        sds = [np.linalg.norm(root, axis=1, keepdims=True) for root in roots]
        is_infinite = np.isinf(self.model.fit.variances[0]) & both.any(axis=0)
        if is_infinite.any() or not all((sd > 0).all() for sd in sds):
            return None
        correlations = (roots[0] / sds[0]) @ (roots[1] / sds[1]).T
        independent = np.linalg.svd(correlations)[0][:, len(given) :].T
        return np.asarray(independent @ (both / sds[0]))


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
