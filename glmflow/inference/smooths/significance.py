"""Whether each smooth differs from zero, as `summary.gam` tests it. The smoothness is taken as known."""

from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array
from glmflow.inference.smooths.fitted import FittedSmooth
from glmflow.inference.smooths.quadratic_forms import upper_tail
from glmflow.model.fitted import FittedModel

NEGLIGIBLE = 1e-14  # of the largest eigenvalue
VANISHED = 1e-3  # edf: a variance with fewer is zero


class Test(NamedTuple):
    reference_df: float
    chisq: float
    p_value: float


def residual_df(model: FittedModel) -> float:
    """Infinite unless the dispersion is estimated."""
    if not model.problem.estimates_dispersion:
        return np.inf
    return float(len(model.problem.y) - model.fit.mean_df(model.block.mean)[0])


def tests_of(smooths: list[FittedSmooth], weights: Array) -> list[Test]:
    """For all the smooths of one model, whose rows have these working weights."""
    model = smooths[0].model
    precisions = np.zeros(model.problem.size)
    for one in smooths:
        # The count of columns less the edf is the sum of their precisions times their variances.
        shrunk, sds = one.columns[one.prior_sds > 0], one.prior_sds[one.prior_sds > 0]
        if (total := np.sum(model.root[shrunk] ** 2, axis=1) @ sds**-2) > 0:
            precisions[shrunk] = (len(shrunk) - one.penalised_edf) / total / sds**2
    df = max(1.0, np.round(residual_df(model)))
    return [_test(one, precisions, weights, df) for one in smooths]


def _test(one: FittedSmooth, precisions: Array, weights: Array, df: float) -> Test:
    columns = one.columns[one.kept]
    root = one.model.root
    if not (len(columns) and one.finite):
        return Test(np.nan, np.nan, np.nan)
    across = root[columns] @ root.T
    covariance = across[:, columns]
    from_prior = (across * precisions) @ across.T
    estimates = one.model.x[columns]
    if not covariance.any():
        return Test(one.edf, 0, 1)
    collapsed = np.count_nonzero(covariance.diagonal() == 0)
    # tr(2F - FF) is at least the edf, but a covariance that allows for other parameters can understate it.
    rank = max(float(len(columns) - collapsed - precisions[columns] @ from_prior.diagonal()), one.edf)
    if one.smooth.call.group is not None:
        return Test(rank, *_by_variances(one, covariance, precisions[columns], df))
    if one.model.block.design.shrunk[one.columns].all():
        return Test(rank, *_as_random_effect(estimates, covariance, from_prior, df))
    sizes, directions = np.linalg.eigh(one.model.problem.mean.columns.only(columns).gram(weights))
    to_curve = np.sqrt(np.maximum(sizes, 0))[:, None] * directions.T
    return Test(rank, *_wald(to_curve @ estimates, to_curve @ covariance @ to_curve.T, rank, df))


def _by_variances(one: FittedSmooth, covariance: Array, precisions: Array, df: float) -> tuple[float, float]:
    """The curves of groups: a test for each of their variances, and the least p-value by Šidák's rule.

    One test of all, as in mgcv, leans on whichever came out large, and rejects a quarter of idle terms.
    """
    estimates, penalties = one.model.x[one.columns], one.smooth.basis.penalties.values()
    chisq, least = 0.0, 1.0
    for own in map(np.flatnonzero, penalties):
        part = covariance[np.ix_(own, own)]
        if part.any() and len(own) - precisions[own] @ part.diagonal() > VANISHED:
            found, p_value = _as_random_effect(estimates[own], part, (part * precisions[own]) @ part, df)
            chisq, least = chisq + found, min(least, p_value)
    return chisq, float(-np.expm1(len(penalties) * np.log1p(-least))) if least < 1 else 1.0


def _wald(curve: Array, covariance: Array, rank: float, df: float) -> tuple[float, float]:
    """Wald's test with an inverse of fractional rank.

    Wood (2013), On p-values for smooth components of an extended generalized additive model,
    Biometrika 100, 221-228.
    """
    variances, directions = np.linalg.eigh(covariance)
    resolved = np.flatnonzero(variances > NEGLIGIBLE * variances[-1])[::-1]
    if not len(resolved):
        return np.nan, np.nan
    z = curve @ directions[:, resolved] / np.sqrt(variances[resolved])
    whole, part = divmod(float(np.clip(rank, 1, len(z))), 1)
    whole = int(whole)
    if not part:
        chisq = float(z[:whole] @ z[:whole])
        return chisq, upper_tail(chisq, np.ones(whole), df)
    chisq = float(z[:whole] @ z[:whole] + part * z[whole] ** 2)
    # The cross term has an arbitrary sign, so both are tried.
    cross = np.sqrt(2 * part * (1 - part)) * z[whole - 1] * z[whole]
    spread = np.sqrt(1 - part**2)
    weights = np.r_[np.ones(whole - 1), (1 + part + spread) / 2, (1 + part - spread) / 2]
    return chisq, (upper_tail(chisq + cross, weights, df) + upper_tail(chisq - cross, weights, df)) / 2


@np.errstate(all="ignore")  # a separated smooth has no finite statistic
def _as_random_effect(
    estimates: Array, covariance: Array, from_prior: Array, df: float
) -> tuple[float, float]:
    """For a smooth that its penalty can remove whole.

    Wood (2013), A simple test for random effects in regression models, Biometrika 100, 1005-1010.
    """
    variances, directions = np.linalg.eigh(covariance)
    resolved = variances > NEGLIGIBLE * variances[-1]
    whiten = directions[:, resolved] / np.sqrt(variances[resolved])
    chisq = float(np.sum((estimates @ whiten) ** 2))
    weights = np.linalg.eigvalsh(whiten.T @ (covariance - from_prior) @ whiten)
    return chisq, upper_tail(chisq, weights[weights > 0], df)
