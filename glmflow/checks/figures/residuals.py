"""What the figures of one model's residuals show."""

import numpy as np
from scipy.special import expit, logit, ndtri

from glmflow.arrays import Array, Index, some_rows
from glmflow.checks.figures.bins import bin_means, equal_bins, largest
from glmflow.checks.figures.records import (
    BinnedResiduals,
    BoxCoxProfile,
    Correlogram,
    InfluencePlot,
    QqPlot,
    ResidualFigures,
    ResidualMap,
    Scatter,
    Variogram,
)
from glmflow.checks.figures.scatter import LOWESS, MOST_POINTS, scatter
from glmflow.checks.fit import Fit, normal_scores
from glmflow.checks.normal import POWERS, box_cox
from glmflow.checks.pattern import fitted_order, patterns_in, ranks
from glmflow.checks.series import has_times
from glmflow.checks.spatial import has_places, places_of
from glmflow.checks.temporal import series_of
from glmflow.language.syntax import Name
from glmflow.model.drawn_rows import NO_ROW

MOST_PREDICTORS = 8
MOST_EXTREMES = 20
MOST_BINS = 40
MOST_MAPPED = 1500
MOST_PAIRED = 1000  # places in a variogram
FEWEST_PAIRED = 15
DISTANCE_BINS = 12
FEWEST_PAIRS = 15  # in a bin
REACH = 1.96  # of a 95% band, in standard errors


def residual_figures(fit: Fit) -> ResidualFigures:
    tested = fit.tested
    shown = _with_extremes(fit, tested.n, MOST_POINTS, np.abs(tested.quantiles - 0.5))
    profile = box_cox(fit)
    return ResidualFigures(
        model=fit.model.name,
        rows=fit.n,
        tested_rows=tested.n,
        predictors=len(fit.predictors),
        draws_effects=fit.draws_effects,
        is_rounded=fit.rounding is not None,
        qq=_qq(fit),
        by_fitted=scatter(
            "", ranks(fitted_order(fit))[0], tested.quantiles, _tested_numbers(fit), shown, LOWESS
        ),
        by_predictor=tuple(_by_predictor(fit, name, shown) for name in _clearest_predictors(fit)),
        influence=_influence(fit),
        binned=_binned(fit) if fit.family.weights_are == "trials" else None,
        box_cox=None if profile is None else BoxCoxProfile(POWERS, profile),
        map=_map(fit) if has_places(fit) else None,
        variogram=_variogram(fit) if has_places(fit) else None,
        correlogram=_correlogram(fit) if has_times(fit) else None,
    )


def _tested_numbers(fit: Fit) -> Index:
    return fit.frame.rows[fit.tested.rows]


def _with_extremes(fit: Fit, total: int, most: int, *sizes: Array) -> Index:
    if total <= most:
        return np.arange(total)
    extremes = (largest(size, MOST_EXTREMES) for size in sizes)
    return np.unique(np.concatenate([some_rows(total, most, fit.rng("shown")), *extremes]))


def _qq(fit: Fit) -> QqPlot:
    is_weighted = fit.model.problem.weights is not None
    quantiles = fit.tested.quantiles if is_weighted else fit.quantiles
    order = np.argsort(quantiles)
    n = len(order)
    kept = np.arange(n)
    if n > MOST_POINTS:  # steps that widen from each end, which keeps the tails whole
        half = np.geomspace(1, n / 2, MOST_POINTS // 2).astype(np.intp) - 1
        kept = np.unique(np.r_[half, n - 1 - half])
    shares = (kept + 0.5) / n
    # The k-th smallest of n uniforms is beta, whose logit is near normal.
    margin = REACH / np.sqrt((n + 2) * shares * (1 - shares))
    return QqPlot(
        expected=ndtri(shares),
        observed=normal_scores(quantiles[order[kept]]),
        lower=ndtri(expit(logit(shares) - margin)),
        upper=ndtri(expit(logit(shares) + margin)),
        rows=(_tested_numbers(fit) if is_weighted else fit.frame.rows)[order[kept]].astype(float),
    )


def _clearest_predictors(fit: Fit) -> list[str]:
    """Those with the clearest patterns, in the order of the formula."""
    patterned = (pattern.name for pattern in patterns_in(fit) if pattern.name)
    chosen = list(dict.fromkeys([*patterned, *fit.predictors]))[:MOST_PREDICTORS]
    return [name for name in fit.predictors if name in chosen]


def _by_predictor(fit: Fit, name: str, shown: Index) -> Scatter:
    column = fit.predictors[name][fit.tested.rows]
    return scatter(
        name, column, fit.tested.quantiles, _tested_numbers(fit), shown, LOWESS, is_date=fit.is_date(name)
    )


def _influence(fit: Fit) -> InfluencePlot | None:
    hat = fit.leverage
    cook = fit.cooks_distance
    if not hat.any() or np.isnan(cook).all():
        return None
    shown = _with_extremes(fit, fit.n, MOST_POINTS, hat, cook)
    return InfluencePlot(hat[shown], cook[shown], fit.frame.rows[shown].astype(float))


def _binned(fit: Fit) -> BinnedResiduals | None:
    """Gelman & Hill (2007), Data Analysis Using Regression and Multilevel/Hierarchical Models, 5.6."""
    own = fit.tested.residuals
    bins = equal_bins(own.mean.round(12), min(MOST_BINS, int(np.sqrt(len(own)))))
    if bins.max() < 1:
        return None
    counts = np.bincount(bins)
    variances = bin_means(bins, own.variance) * (own.inflation or 1) / counts[counts > 0]
    return BinnedResiduals(
        fitted=bin_means(bins, own.mean),
        residuals=bin_means(bins, own.y.observed - own.mean),
        margin=REACH * np.sqrt(variances),
    )


def _map(fit: Fit) -> ResidualMap | None:
    places = places_of(fit.study)
    if len(places) < 2:
        return None
    values = places.pooled(fit.comparable_residuals)
    shown = _with_extremes(fit, len(places), MOST_MAPPED, np.abs(values))
    is_alone = np.bincount(places.codes) == 1
    rows = np.where(is_alone, np.bincount(places.codes, fit.frame.rows[places.rows]), NO_ROW)[places.chosen]
    return ResidualMap(places.east[shown], places.north[shown], values[shown] / values.std(), rows[shown])


def _variogram(fit: Fit) -> Variogram | None:
    """Matheron's, up to half the longest distance. Cressie (1993), Statistics for Spatial Data, 2.4."""
    from glmflow.terms.covariance.spatial import distances, in_degrees

    places = places_of(fit.study)
    if len(places) < FEWEST_PAIRED:
        return None
    chosen = some_rows(len(places), MOST_PAIRED, fit.rng("paired"))
    values = places.pooled(fit.comparable_residuals)[chosen]
    degrees = in_degrees(*map(Name, places.names))
    coordinates = np.array([places.east, places.north])[:: -1 if degrees == "swapped" else 1, chosen]
    in_km = bool(degrees and (np.abs(coordinates).max(axis=1) <= (360, 90)).all())
    first, second = np.triu_indices(len(chosen), 1)
    apart = distances(coordinates, coordinates, lonlat=in_km)[first, second]
    bins = np.minimum(2 * DISTANCE_BINS * apart / apart.max(), DISTANCE_BINS).astype(np.intp)
    standard = (values - values.mean()) / values.std(ddof=1)
    halves = (standard[first] - standard[second]) ** 2 / 2
    pairs, lengths, totals = (np.bincount(bins, own, DISTANCE_BINS + 1) for own in (None, apart, halves))
    # Pairs that share a place are not independent: one in many pairs lends its square to them all.
    cells = np.r_[bins * len(chosen) + first, bins * len(chosen) + second]
    uses = np.bincount(cells, minlength=len(pairs) * len(chosen)).reshape(len(pairs), -1)
    of_squares = (np.mean(standard**4) - 1) * len(chosen) * uses.var(axis=1) / 4
    kept = np.flatnonzero(pairs[:-1] >= FEWEST_PAIRS)
    if len(kept) < 2 or not np.isfinite(totals).all():
        return None
    margin = REACH * np.sqrt(pairs + of_squares)[kept] / pairs[kept]
    return Variogram(lengths[kept] / pairs[kept], totals[kept] / pairs[kept], margin, in_km)


def _correlogram(fit: Fit) -> Correlogram | None:
    series = series_of(fit)
    if len(series.values) < 2:
        return None
    correlations, pairs = series.correlations()
    return Correlogram(correlations, REACH / np.sqrt(pairs), series.within) if len(pairs) else None
