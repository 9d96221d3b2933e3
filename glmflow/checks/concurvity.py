"""Whether the data can tell a model's smooths from its other terms."""

import numpy as np

from glmflow.arrays import Array, Index, some_rows
from glmflow.checks.check import check
from glmflow.checks.finding import Finding, Verdict
from glmflow.checks.fit import Fit
from glmflow.checks.smooths import has_smooths, projection
from glmflow.inference.smooths.fitted import FittedSmooth, smooths_of, working
from glmflow.terms.design import CodedTerm
from glmflow.terms.smooths.variables import columns_read

NOTABLE = 0.8  # the share at which a slope's variance would be inflated five times
MOST_ROWS = 5000
VANISHED = 0.01  # edf: a smooth with fewer has no shape to mistake
ROWS_FOR_EACH_COLUMN = 2  # of the other terms: with fewer, they could draw nearly anything


@check(applies=has_smooths)
def concurvity(fit: Fit) -> list[Finding]:
    """The share of each fitted smooth that the other terms could draw, less what they would by chance.

    This is the "observed" index of `mgcv::concurvity`, with the adjustment of an R². Terms that share a
    variable with the smooth are left out, since they overlap with it by design, and so are the curves of
    groups. Buja, Hastie & Tibshirani (1989), Annals of Statistics 17, 453-510.
    """
    model = fit.model
    terms = [coded for coded in model.layout if coded.term and not _is_random(coded)]
    findings = []
    for one in smooths_of(model):
        call = one.smooth.call
        is_slope = call.by is not None and one.smooth.level is None
        own = set(columns_read([one.smooth.written] if is_slope else call.covariates))
        others = [coded for coded in terms if own.isdisjoint(_columns_read(coded))]
        if others and call.group is None and one.finite and one.edf > VANISHED:
            findings += _overlap(one, others)
    return findings


def _is_random(coded: CodedTerm) -> bool:
    return any(smooth.call.group is not None for smooth, _ in coded.smooths)


def _columns_read(coded: CodedTerm) -> list[str]:
    return columns_read(coded.term.variables) if coded.term else []


def _overlap(one: FittedSmooth, others: list[CodedTerm]) -> list[Finding]:
    """Nothing where the other terms are constant in the smooth's rows, or too many for them."""
    model, label = one.model, one.smooth.label
    rows = one.rows[some_rows(len(one.rows), MOST_ROWS, np.random.default_rng(0))]
    pool = model.block.design.columns
    weights = working(model).weights[rows]
    curve = model.x[one.columns] @ pool.block(one.columns, rows)

    def share(columns: Index) -> float:
        return _adjusted_share(curve, pool.block(columns[model.mask[columns]], rows), weights)

    explained = share(np.concatenate([coded.columns for coded in others]))
    if np.isnan(explained):
        return []
    if explained < NOTABLE:
        return [
            Finding(explained, meaning=f"Other terms could draw {explained:.0%} of `{label}`.", term=label)
        ]
    closest = max(others, key=lambda coded: np.nan_to_num(share(coded.columns)))
    meaning = (
        f"Other terms, `{closest.label}` most of all, could draw {explained:.0%} of `{label}`. Predictions "
        "hold, but the shape and the p-value of each alone are unsure."
    )
    return [Finding(explained, verdict=Verdict.WARN, meaning=meaning, term=label)]


def _adjusted_share(curve: Array, columns: Array, weights: Array) -> float:
    """The adjusted R² of `curve` on `columns` (columns, rows) and a constant."""
    if not weights.sum() > 0:
        return np.nan
    curve = curve - np.average(curve, weights=weights)
    columns = columns[np.ptp(columns, axis=1) > 0]
    basis = projection(columns - (columns @ weights / weights.sum())[:, None], weights)
    total = weights @ curve**2
    if not (total > 0 and 0 < ROWS_FOR_EACH_COLUMN * len(basis) < len(curve)):
        return np.nan
    left = 1 - np.sum((basis @ (weights * curve)) ** 2) / total
    return float(np.clip(1 - left * (len(curve) - 1) / (len(curve) - 1 - len(basis)), 0, 1))
