"""Checks of how a model's smooths were specified."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from glmflow.arrays import Array, Index, Mask, some_rows
from glmflow.checks.check import check
from glmflow.checks.finding import HINT_LEVEL, Finding, Verdict
from glmflow.checks.fit import Fit
from glmflow.checks.leverage import mean_columns
from glmflow.inference.smooths.fitted import FittedSmooth, WorkingRows, smooths_of, working
from glmflow.language.deparse import deparse
from glmflow.terms.smooths.calls import MOST_K, SmoothCall
from glmflow.terms.smooths.points import distinct_points, equal_cells

WARN, FAIL = 0.01, 1e-4  # for all of a model's smooths together
FAILING_SHARE = 0.1  # of the residual variation
CELLS_FOR_EACH_COLUMN = 2
ROWS_FOR_EACH_CELL = 4
MOST_ROWS = 20_000
RESOLVED = 1e-6


def _has_smooths(fit: Fit) -> bool:
    return not fit.model.block.is_parametric(fit.model.member)


@check(applies=_has_smooths)
def basis_size(fit: Fit) -> list[Finding]:
    """Whether the residuals hold a pattern along a smooth's variables that its basis cannot draw.

    The points are cut into cells finer than the basis, and a step for each cell is given Rao's score
    test, adjusted for every column of the mean. The statistic is its chi-square over its df. This is
    the residual check of Pya & Wood (2016), A note on basis dimension selection in generalized additive
    modelling, arXiv:1602.06696, with steps in place of a second smooth.
    """
    model = fit.model
    smooths = smooths_of(model)
    used = some_rows(fit.n, MOST_ROWS, np.random.default_rng(0))
    columns = model.block.design.columns.values[np.ix_(mean_columns(model), used)]
    every_row = working(model)
    rows = WorkingRows(every_row.scores[used], every_row.weights[used])
    projection = _projection(columns, rows.weights)
    findings = []
    for one in smooths:
        own = np.isin(one.rows, used)
        steps = _steps(one, own, np.searchsorted(used, one.rows[own]), len(used))
        chisq, df = _score_test(steps, projection, rows)
        findings.append(_judged(one, chisq, df, rows=own.sum(), tests=len(smooths)))
    return findings


def _projection(columns: Array, weights: Array) -> Array:
    """Columns that span the same space, and are orthonormal under `weights`."""
    gram = (columns * weights) @ columns.T
    lengths = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))
    sizes, directions = np.linalg.eigh(gram / np.outer(lengths, lengths))
    kept = sizes > 1e-12
    return np.asarray((directions[:, kept] / np.sqrt(sizes[kept]) / lengths[:, None]).T @ columns)


class Steps(NamedTuple):
    """Columns that never meet: each row's cell, and its value there."""

    cells: Index
    heights: Array

    def totals(self, values: Array) -> Array:
        """(cells, columns): the products with `values` (columns, rows)."""
        return np.array([np.bincount(self.cells, column) for column in values * self.heights], float).T


def _steps(one: FittedSmooth, own: Mask, places: Index, count: int) -> Steps:
    steps = Steps(np.zeros(count, np.intp), np.zeros(count))
    if len(places):
        distinct, position = distinct_points(one.covariates[:, own])
        wanted = min(CELLS_FOR_EACH_COLUMN * one.smooth.call.k, len(places) // ROWS_FOR_EACH_CELL)
        few = distinct.shape[1] <= 2 * wanted
        steps.cells[places] = position if few else equal_cells(distinct, wanted)[position]
        steps.heights[places] = one.multiplier[one.rows[own]]
    return steps


def _score_test(steps: Steps, projection: Array, rows: WorkingRows) -> tuple[float, int]:
    """A cell's variance is the model's, or its residuals' if larger, so scatter alone raises no alarm."""
    expected, sizes = steps.totals(np.array([rows.weights, np.ones(len(rows.weights))]) * steps.heights).T
    totals = steps.totals(rows.scores[None])[:, 0]
    means = totals / np.where(sizes > 0, sizes, np.inf)
    scatter = (rows.scores - steps.heights * means[steps.cells]) ** 2
    observed = steps.totals(scatter[None] * steps.heights)[:, 0]
    if not (expected.sum() > 0 and observed.sum() > 0 and len(totals) < len(scatter)):
        return 0, 0
    dispersion = scatter.sum() / rows.weights.sum() / (1 - len(totals) / len(scatter))
    inflation = np.maximum(dispersion, observed / np.where(expected > 0, expected, np.inf))
    variances = rows.weights * np.where(steps.heights != 0, inflation[steps.cells], dispersion)
    overlap = steps.totals(projection * rows.weights)
    score = totals - overlap @ (projection @ rows.scores)
    spread = projection * variances
    shared = steps.totals(spread) @ overlap.T
    own = steps.totals(variances[None] * steps.heights)[:, 0]
    covariance = np.diag(own) - shared - shared.T + overlap @ (spread @ projection.T) @ overlap.T
    sizes, directions = np.linalg.eigh(covariance)
    kept = sizes > RESOLVED * own.max()
    return float(np.sum((score @ directions[:, kept]) ** 2 / sizes[kept])), int(kept.sum())


def _judged(one: FittedSmooth, chisq: float, df: int, *, rows: int, tests: int) -> Finding:
    label = one.smooth.label
    call = one.smooth.call
    if not df:
        return Finding(meaning=f"The data show no finer detail than `{label}` can draw.", term=label)
    p_value = float(chdtrc(df, chisq))
    found = Finding(chisq / df, p_value, term=label)
    if p_value * tests >= WARN:
        pattern = "no pattern" if p_value >= HINT_LEVEL else "no more than a hint of a pattern"
        return replace(found, meaning=f"k = {call.k} leaves {pattern} in the residuals along `{label}`.")
    grave = p_value * tests < FAIL and chisq - df > FAILING_SHARE * rows
    larger = min(2 * call.k, distinct_points(one.covariates)[0].shape[1], MOST_K)
    return replace(
        found,
        verdict=Verdict.FAIL if grave else Verdict.WARN,
        meaning=f"The residuals hold a pattern along `{label}` that is too fine for k = {call.k}, so the "
        "curve may be too stiff. If a larger k changes nothing, neighbouring rows may be dependent.",
        mend=_written(replace(call, k=larger)) if larger > call.k else "",
    )


def _written(call: SmoothCall) -> str:
    arguments = [*map(deparse, call.covariates), f"k = {call.k}"]
    if call.kind != "tp":
        arguments.append(f'bs = "{call.kind}"')
    if call.by is not None:
        arguments.append(f"by = {deparse(call.by)}")
    if call.fixed:
        arguments.append("fx = TRUE")
    return f"s({', '.join(arguments)})"


@check(applies=_has_smooths)
def level_means(fit: Fit) -> list[Finding]:
    """Each level's curve sums to zero, so a factor in `by` needs a term of its own as well."""
    model = fit.model
    present = {term.variables for term in model.candidate.terms.terms}
    present |= {effect.group for effect in model.candidate.terms.random}
    factors = (one.smooth.call.by for one in smooths_of(model) if one.smooth.level is not None)
    findings = []
    for factor in dict.fromkeys(by for by in factors if by is not None and (by,) not in present):
        name = deparse(factor)
        meaning = (
            f"Each level of `{name}` has its own curve, but the curves are centred and `{name}` is not a "
            "term, so the levels are forced to share one mean."
        )
        mend = f"formula: ~ {name} + {deparse(model.candidate.right)}"
        findings.append(Finding(verdict=Verdict.WARN, meaning=meaning, mend=mend, term=name))
    return findings
