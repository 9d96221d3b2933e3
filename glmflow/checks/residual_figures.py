"""What the figures of one model's residuals show. Large data are thinned or binned."""

import numpy as np
from scipy.special import expit, ndtri

from glmflow.arrays import Array, Index, some_rows
from glmflow.checks.fit import Fit, normal_scores
from glmflow.checks.normal import POWERS, box_cox
from glmflow.checks.pattern import Pattern, fitted_order, ranks
from glmflow.checks.sheet import MOST_POINTS, Sheet, bin_means, equal_bins, largest
from glmflow.checks.spatial import Places
from glmflow.checks.temporal import Series

MOST_PREDICTORS = 8
MOST_NAMED = 3
MOST_EXTREMES = 20
MOST_BINS = 40
MOST_MAPPED = 1500
REACH = 1.96  # of a 95% band, in standard errors


def add_residual_figures(
    sheet: Sheet, fit: Fit, patterns: list[Pattern], places: Places | None, series: Series | None
) -> None:
    name = fit.model.name
    _add_qq(sheet, fit)
    _add_scatters(sheet, fit, patterns)
    _add_influence(sheet, fit)
    if fit.family.weights_are == "trials":
        _add_binned(sheet, fit)
    if (profile := box_cox(fit)) is not None:
        sheet.add((name, "box_cox", ""), "profile", POWERS, profile)
    if places is not None and len(places) > 1:
        values = places.pooled(fit.comparable_residuals)
        shown = _with_extremes(fit, len(places), MOST_MAPPED, np.abs(values))
        sheet.add(
            (name, "map", ""), "points", places.east[shown], places.north[shown], values[shown] / values.std()
        )
    if series is not None and len(series.values) > 1:
        correlations, pairs = series.correlations()
        reach = REACH / np.sqrt(pairs)
        sheet.add(
            (name, "lags", series.within), "bars", 1 + np.arange(len(pairs)), correlations, -reach, reach
        )


def _with_extremes(fit: Fit, total: int, most: int, *sizes: Array) -> Index:
    if total <= most:
        return np.arange(total)
    extremes = (largest(size, MOST_EXTREMES) for size in sizes)
    return np.unique(np.concatenate([some_rows(total, most, fit.rng("shown")), *extremes]))


def _add_qq(sheet: Sheet, fit: Fit) -> None:
    ordered = np.sort(fit.quantiles if fit.model.problem.weights is None else fit.tested.quantiles)
    n = len(ordered)
    kept = np.arange(n)
    if n > MOST_POINTS:  # steps that widen from each end, which keeps the tails whole
        half = np.geomspace(1, n / 2, MOST_POINTS // 2).astype(np.intp) - 1
        kept = np.unique(np.r_[half, n - 1 - half])
    shares = (kept + 0.5) / n
    # The k-th smallest of n uniforms is beta, whose logit is near normal.
    centre, spread = np.log(shares / (1 - shares)), 1 / np.sqrt((n + 2) * shares * (1 - shares))
    low, high = (ndtri(expit(centre + sign * REACH * spread)) for sign in (-1, 1))
    sheet.add((fit.model.name, "qq", ""), "points", ndtri(shares), normal_scores(ordered[kept]), low, high)


def _add_scatters(sheet: Sheet, fit: Fit, patterns: list[Pattern]) -> None:
    name, tested = fit.model.name, fit.tested
    shown = _with_extremes(fit, tested.n, MOST_POINTS, np.abs(tested.quantiles - 0.5))
    sheet.add_scatter((name, "fitted", ""), ranks(fitted_order(fit))[0], tested.quantiles, shown)
    clearest = dict.fromkeys([*(one.name for one in patterns if one.name), *fit.predictors])
    chosen = list(clearest)[:MOST_PREDICTORS]
    for variable, column in fit.predictors.items():
        if variable in chosen:
            sheet.add_scatter((name, "predictors", variable), column[tested.rows], tested.quantiles, shown)
    about = (fit.n, tested.n, len(fit.predictors), fit.is_mixed)
    sheet.add((name, "about", ""), "counts", *about)


def _add_influence(sheet: Sheet, fit: Fit) -> None:
    key, hat, cook = (fit.model.name, "influence", ""), fit.leverage, fit.cooks_distance
    if not hat.any() or np.isnan(cook).all():
        return
    shown, named = _with_extremes(fit, fit.n, MOST_POINTS, hat, cook), largest(cook, MOST_NAMED)
    sheet.add(key, "points", hat[shown], cook[shown])
    sheet.add(key, "named", hat[named], cook[named], labels=fit.labels(named))


def _add_binned(sheet: Sheet, fit: Fit) -> None:
    """Gelman & Hill (2007), Data Analysis Using Regression and Multilevel/Hierarchical Models, 5.6."""
    own = fit.tested.residuals
    bins = equal_bins(own.mean.round(12), min(MOST_BINS, int(np.sqrt(len(own)))))
    if bins.max() < 1:
        return
    counts = np.bincount(bins)
    reach = REACH * np.sqrt(bin_means(bins, own.variance) * (own.inflation or 1) / counts[counts > 0])
    centres, gaps = bin_means(bins, own.mean), bin_means(bins, own.y.observed - own.mean)
    sheet.add((fit.model.name, "binned", ""), "points", centres, gaps, -reach, reach)
