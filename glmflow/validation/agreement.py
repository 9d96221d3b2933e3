"""How often a new study of the same size would rank the best model first.

The share of subsamples won is not that. Subsamples are smaller, which favours small models, and they overlap,
so they differ from the data far less than a new study would. But they do show how much each rival's distance
from the best model varies. A new study differs from this one by the noise of both, so that variation is
scaled up to twice the variance between studies, and added to the distance on all rows.
"""

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.model.study import Study
from glmflow.selection.ranking import RankedSet
from glmflow.validation.contest import TIE
from glmflow.validation.units import SUBSAMPLE_SHARE

MOST_DRAWS = 200  # leave a Monte-Carlo error below the method's own
NEAREST_RIVALS = 12
LEAST_FITTED = 0.5  # the share of draws on which the best model and the next must be fitted


def rivals_of(study: Study, ranked: RankedSet) -> Index:
    """Places in the ranking: the first few, and the best's nested neighbours, which usually unseat it."""
    neighbours = [number for pair in study.pairs if ranked.best in pair for number in pair]
    is_rival = np.isin(ranked.ranked, neighbours)
    is_rival[: 1 + NEAREST_RIVALS] = True
    return np.flatnonzero(is_rival)


def agreement(study: Study, ranked: RankedSet, loglik: Array) -> float:
    """`loglik` is (draws, rivals), NaN where a refit failed. The best model comes first."""
    ranking = study.ranking
    numbers = ranked.ranked[rivals_of(study, ranked)]
    behind = 2 * (loglik[:, :1] - loglik[:, 1:]) / (ranked.c_hat or 1)
    compared = np.isfinite(behind)
    if len(numbers) < 2 or compared[:, 0].mean() < LEAST_FITTED:
        return np.nan
    on_all_rows = 2 * (ranking.loglik[numbers[0]] - ranking.loglik[numbers[1:]]) / (ranked.c_hat or 1)
    nesting = study.case.nesting
    is_smaller = nesting.inside(numbers[1:], numbers[:1])[:, 0]
    is_larger = nesting.inside(numbers[:1], numbers[1:])[0]
    side = np.where(is_larger, -1, 1)
    anew = np.where(
        is_smaller | is_larger,
        side * _new_ratios(side * on_all_rows, side * behind),
        _new_differences(on_all_rows, behind) - (ranking.df[numbers[1:]] - ranking.df[numbers[0]]),
    )
    deltas = ranking.delta[numbers[1:]] + anew - on_all_rows
    is_unseated = (deltas < -TIE).any(axis=1)
    return float(1 - is_unseated[compared.any(axis=1)].mean())


def _new_ratios(on_all_rows: Array, on_subsamples: Array) -> Array:
    """Of nested models. A likelihood ratio's root has variance 1, and 1 - f on a share f of the data."""
    roots = np.sqrt(np.maximum(on_subsamples, 0))
    noise = _centred(roots) * np.sqrt(2 / (1 - SUBSAMPLE_SHARE))
    return np.asarray((np.sqrt(np.maximum(on_all_rows, 0)) + noise) ** 2)


def _new_differences(on_all_rows: Array, on_subsamples: Array) -> Array:
    """Of other models. A sum over a share f of the rows has f (1 - f) of its variance between studies.

    The caller adds what new noise gives each parameter: on average, a deviance lower by 1.
    """
    noise = _centred(on_subsamples) * np.sqrt(2 / (SUBSAMPLE_SHARE * (1 - SUBSAMPLE_SHARE)))
    return np.asarray(on_all_rows + noise)


def _centred(values: Array) -> Array:
    known = np.isfinite(values)
    return np.asarray(values - np.where(known, values, 0).sum(axis=0) / np.maximum(known.sum(axis=0), 1))
