"""Checks of how a model's smooths were specified."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from glmflow.arrays import Array, Index, Mask
from glmflow.inference.smooths.fitted import FittedSmooth, Working
from glmflow.language.deparse import deparse
from glmflow.terms.smooths.calls import MOST_K, SmoothCall
from glmflow.terms.smooths.points import distinct_points, equal_cells

WARN, FAIL = 0.01, 1e-4  # for all of a model's smooths together
FAILING_SHARE = 0.1  # of the residual variation
CELLS_FOR_EACH_COLUMN = 2
ROWS_FOR_EACH_CELL = 4
MOST_ROWS = 20_000
RESOLVED = 1e-6


class Finding(NamedTuple):
    check: str
    term: str
    statistic: float
    p_value: float
    verdict: str
    meaning: str
    mend: str = ""


def basis_sizes(smooths: list[FittedSmooth], rows: Working) -> Iterator[Finding]:
    """Whether the residuals hold a pattern along a smooth's variables that its basis cannot draw.

    The points are cut into cells finer than the basis, and a step for each cell is given Rao's score
    test, adjusted for every column of the mean. The statistic is its chi-square over its df. This is
    the residual check of Pya & Wood (2016), A note on basis dimension selection in generalized additive
    modelling, arXiv:1602.06696, with steps in place of a second smooth.
    """
    model, count = smooths[0].model, len(rows.scores)
    used = np.arange(count)
    if count > MOST_ROWS:
        used = np.sort(np.random.default_rng(0).choice(count, MOST_ROWS, replace=False))
    columns = model.block.design.columns.values[np.ix_(model.mask[model.block.mean], used)]
    if model.family.has_thresholds:
        columns = np.vstack([columns, np.ones(len(used))])
    rows = Working(rows.scores[used], rows.weights[used])
    projection = _projection(columns, rows.weights)
    for one in smooths:
        own = np.isin(one.rows, used)
        steps = _steps(one, own, np.searchsorted(used, one.rows[own]), len(used))
        chisq, df = _score_test(steps, projection, rows)
        yield _judged(one, chisq, df, own.sum(), len(smooths))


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


def _score_test(steps: Steps, projection: Array, rows: Working) -> tuple[float, int]:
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


def _judged(one: FittedSmooth, chisq: float, df: int, rows: int, tests: int) -> Finding:
    label, call = one.smooth.label, one.smooth.call
    found = Finding("basis_size", label, np.nan, np.nan, "ok", "")
    if not df:
        return found._replace(meaning=f"The data show no finer detail than `{label}` can draw.")
    p_value = float(chdtrc(df, chisq))
    found = found._replace(statistic=chisq / df, p_value=p_value)
    if p_value * tests >= WARN:
        return found._replace(meaning=f"k = {call.k} leaves no pattern in the residuals along `{label}`.")
    grave = p_value * tests < FAIL and chisq - df > FAILING_SHARE * rows
    larger = min(2 * call.k, distinct_points(one.covariates)[0].shape[1], MOST_K)
    return found._replace(
        verdict="fail" if grave else "warn",
        meaning=f"The residuals hold a pattern along `{label}` that is too fine for k = {call.k}, so the "
        "curve may be too stiff. If a larger k changes nothing, neighbouring rows may be dependent.",
        mend=_written(replace(call, k=larger)) if larger > call.k else "",
    )


def _written(call: SmoothCall) -> str:
    arguments = [*map(deparse, call.covariates), f"k = {call.k}"]
    arguments += [f'bs = "{call.kind}"'] * (call.kind != "tp")
    arguments += [] if call.by is None else [f"by = {deparse(call.by)}"]
    return f"s({', '.join(arguments + ['fx = TRUE'] * call.fixed)})"


def level_means(smooths: list[FittedSmooth]) -> Iterator[Finding]:
    """Each level's curve sums to zero, so a factor in `by` needs a term of its own as well."""
    model = smooths[0].model
    present = {term.variables for term in model.candidate.terms.terms}
    present |= {effect.group for effect in model.candidate.terms.random}
    factors = (one.smooth.call.by for one in smooths if one.smooth.level is not None)
    for factor in dict.fromkeys(by for by in factors if by is not None and (by,) not in present):
        name = deparse(factor)
        meaning = (
            f"Each level of `{name}` has its own curve, but the curves are centred and `{name}` is not a "
            "term, so the levels are forced to share one mean."
        )
        mend = f"formula: ~ {name} + {deparse(model.candidate.right)}"
        yield Finding("level_means", name, np.nan, np.nan, "warn", meaning, mend)
