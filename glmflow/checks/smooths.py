"""Checks of how a model's smooths were specified."""

from dataclasses import replace
from functools import lru_cache
from math import prod
from typing import NamedTuple, cast

import numpy as np
from scipy.special import chdtrc

from glmflow.arrays import Array, Index, some_rows
from glmflow.checks.check import check
from glmflow.checks.correlated import CorrelatedFit
from glmflow.checks.finding import HINT_LEVEL, Finding, Verdict
from glmflow.checks.fit import Fit
from glmflow.checks.leverage import mean_columns
from glmflow.inference.smooths.fitted import FittedSmooth, WorkingRows, smooths_of, working
from glmflow.language.coding import MAX_COLUMNS
from glmflow.language.deparse import deparse
from glmflow.language.values import Factor
from glmflow.terms.smooths.calls import MOST_K, with_sizes
from glmflow.terms.smooths.points import distinct_points, equal_cells
from glmflow.terms.smooths.smooth import covariates_of
from glmflow.terms.smooths.variables import columns_read

WARN, FAIL = 0.01, 1e-4  # for all of a model's smooths together
FAILING_SHARE = 0.1  # of the residual variation
CELLS_FOR_EACH_COLUMN = 2
ROWS_FOR_EACH_CELL = 4
MOST_ROWS = 20_000
MOST_CELLS = 1000  # for the curves of groups
RESOLVED = 1e-6


def has_smooths(fit: Fit) -> bool:
    return not fit.model.block.is_parametric(fit.model.member)


@check(applies=has_smooths)
def basis_size(fit: Fit) -> list[Finding]:
    """Whether the residuals hold a pattern along a smooth's variables that its basis cannot draw.

    The points are cut into cells finer than the basis, and a step for each cell is given Rao's score
    test in the smooth's own rows, adjusted for every column of the mean. The statistic is its chi-square
    over its df. This is the residual check of Pya & Wood (2016), A note on basis dimension selection in
    generalized additive modelling, arXiv:1602.06696, with steps in place of a second smooth.
    """
    model = fit.model
    smooths = smooths_of(model)
    used = some_rows(fit.n, MOST_ROWS, np.random.default_rng(0))
    pool, columns = model.block.design.columns, mean_columns(model)
    every_row = working(model)

    @lru_cache(maxsize=1)
    def adjusted_for(key: bytes) -> Array:
        rows = np.frombuffer(key, np.intp)
        values = pool.block(columns, rows)
        return projection(values[values.any(axis=1)], every_row.weights[rows])

    def tested(one: FittedSmooth, own: Index) -> tuple[float, int]:
        if not len(own):
            return 0, 0
        if isinstance(fit, CorrelatedFit):
            return fit.score_test_of_steps(*_steps_in_every_row(one, fit.n), used)
        rows = one.rows[own]
        at_fit = WorkingRows(every_row.scores[rows], every_row.weights[rows])
        return _score_test(_steps(one, own), adjusted_for(rows.tobytes()), at_fit)

    findings = []
    for one in smooths:
        own = np.flatnonzero(np.isin(one.rows, used))
        findings.append(_judged(one, *tested(one, own), rows=len(own), tests=len(smooths)))
    return findings


def projection(columns: Array, weights: Array) -> Array:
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


def _steps(one: FittedSmooth, own: Index) -> Steps:
    """In `own` of its rows. A curve for each group has cells in each group, if the rows are enough."""
    call = one.smooth.call
    covariates = one.covariates[:, own]
    if call.is_tensor:  # whose variables need not share a unit
        spread = np.ptp(covariates, axis=1, keepdims=True)
        covariates = covariates / np.where(spread > 0, spread, 1)
    distinct, position = distinct_points(covariates)
    most = len(own) // ROWS_FOR_EACH_CELL
    wanted = min(CELLS_FOR_EACH_COLUMN * call.k, most)
    cells = position if distinct.shape[1] <= 2 * wanted else equal_cells(distinct, wanted)[position]
    if call.group is not None:
        crossed = distinct_points(np.array([one.arguments[-1, own], cells]))[1]
        cells = crossed if crossed.max() < min(most, MOST_CELLS) else cells
    return Steps(cells, one.multiplier[one.rows[own]])


def _steps_in_every_row(one: FittedSmooth, rows: int) -> Steps:
    """Their height is zero outside the smooth's own."""
    steps = Steps(np.zeros(rows, np.intp), np.zeros(rows))
    steps.cells[one.rows], steps.heights[one.rows] = _steps(one, np.arange(len(one.rows)))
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
    k = " × ".join(str(margin.k) for margin in call.margins)
    if p_value * tests >= WARN:
        pattern = "no pattern" if p_value >= HINT_LEVEL else "no more than a hint of a pattern"
        return replace(found, meaning=f"k = {k} leaves {pattern} in the residuals along `{label}`.")
    grave = p_value * tests < FAIL and chisq - df > FAILING_SHARE * rows
    return replace(
        found,
        verdict=Verdict.FAIL if grave else Verdict.WARN,
        meaning=f"The residuals hold a pattern along `{label}` that is too fine for k = {k}, so the "
        "curve may be too stiff. If a larger k changes nothing, neighbouring rows may be dependent.",
        mend=_enlarged(one),
    )


def _enlarged(one: FittedSmooth) -> str:
    """The smooth with each `k` doubled, as far as the data and the limits allow. Empty if they do not."""
    call, evaluator = one.smooth.call, one.model.block.context.evaluator
    factor = call.group or (None if one.smooth.level is None else call.by)
    levels = 1 if factor is None else len(cast(Factor, evaluator.value(factor)).levels)
    growth = min(2, (min(MOST_K, MAX_COLUMNS // (levels + 1)) / call.k) ** (1 / len(call.margins)))
    sizes = [
        min(int(growth * margin.k), margin.basis.places(distinct_points(covariates_of(margin, evaluator))[0]))
        for margin in call.margins
    ]
    return deparse(with_sizes(one.smooth.written, sizes)) if prod(sizes) > call.k else ""


@check(applies=has_smooths)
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


@check(applies=has_smooths)
def main_effects(fit: Fit) -> list[Finding]:
    """`ti()` is an interaction alone, so each of its variables needs a term of its own as well."""
    candidate = fit.model.candidate
    calls = {one.smooth.written: one.smooth.call for one in smooths_of(fit.model)}
    interactions = {written: call for written, call in calls.items() if call.is_interaction}
    others = [own for term in candidate.terms.terms for own in term.variables if own not in interactions]
    present = set(columns_read(others))
    findings = []
    for call in interactions.values():
        lacking = [deparse(own) for own in call.covariates if present.isdisjoint(columns_read([own]))]
        if lacking:
            names = " or ".join(f"`{name}`" for name in lacking)
            meaning = (
                f"`{call.label}` is an interaction alone, and the model has no term for {names}, so it "
                "allows no effect of that on average."
            )
            mend = f"formula: ~ {''.join(f'ti({name}) + ' for name in lacking)}{deparse(candidate.right)}"
            findings.append(Finding(verdict=Verdict.WARN, meaning=meaning, mend=mend, term=call.label))
    return findings
