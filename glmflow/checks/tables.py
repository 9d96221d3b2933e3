"""The `checks` and `observations` tables, and what the figures of residuals and data are drawn from."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from glmflow.arrays import Array
from glmflow.checks import design, distribution, normal
from glmflow.checks.finding import Finding
from glmflow.checks.fit import Fit
from glmflow.checks.pattern import residual_pattern
from glmflow.checks.spatial import Places, moran
from glmflow.checks.temporal import Series, autocorrelation, series_of
from glmflow.engine.fits import Ending
from glmflow.inference.study import Study, Tables


def check_tables(study: Study) -> Tables:
    fits = [Fit(study, model) for model in study.detailed]
    if not fits:
        return Tables()
    places = Places(study) if study.spec.data.coordinates else None
    rows: list[tuple[str, str, Finding]] = []
    with np.errstate(all="ignore"):  # separated fits have means at the very end of their range
        for fit in fits:
            series = series_of(fit) if study.spec.data.time else None
            rows += [(fit.model.name, *found) for found in findings(fit, places, series)]
        return Tables({"checks": _checks(rows), "observations": _observations(fits)})


def findings(fit: Fit, places: Places | None, series: Series | None) -> Iterator[tuple[str, Finding]]:
    own, has_trials = fit.residuals, fit.family.weights_are == "trials"
    applies = {
        distribution.uniformity: True,
        distribution.dispersion: own.is_count or (has_trials and not own.is_binary),
        distribution.zero_inflation: own.is_count,
        distribution.outliers: True,
        residual_pattern: True,
        normal.breusch_pagan: own.normal_values is not None,
        normal.shapiro_wilk: own.normal_values is not None,
        design.separation: has_trials or fit.model.fit.endings[0] == Ending.SEPARATED,
        design.sample_size: True,
    }
    yield from ((check.__name__, check(fit)) for check, wanted in applies.items() if wanted)
    if places is not None:
        yield "moran", moran(fit, places)
    if series is not None:
        yield "autocorrelation", autocorrelation(fit, series)
    yield from (("vif", finding) for finding in design.vif(fit))


def _checks(rows: list[tuple[str, str, Finding]]) -> pd.DataFrame:
    models, checks, found = zip(*rows, strict=True)
    return pd.DataFrame(
        {
            "model": list(models),
            "check": list(checks),
            "term": [one.term for one in found],
            "statistic": np.array([one.statistic for one in found], float),
            "p_value": np.array([one.p_value for one in found], float),
            "verdict": [one.verdict.value for one in found],
            "meaning": [one.meaning for one in found],
            "mend": [one.mend for one in found],
        }
    )


def _observations(fits: list[Fit]) -> pd.DataFrame:
    own = [_by_row(fit) for fit in fits]
    names = pd.array([fit.model.name for fit in fits], dtype="str")
    columns = {
        "model": names.take(np.repeat(np.arange(len(fits)), fits[0].n)),
        "row": np.tile(fits[0].frame.rows, len(fits)),
    }
    return pd.DataFrame(
        columns | {name: np.concatenate([one[name] for one in own]) for name in own[0]}, copy=False
    )


def _by_row(fit: Fit) -> dict[str, Array]:
    return {
        "fitted": fit.fitted,
        "resid_deviance": fit.deviance_residuals,
        "resid_pearson": fit.pearson if fit.pearson.any() else np.full(fit.n, np.nan),
        "resid_quantile": fit.marginal_quantiles,
        "leverage": fit.leverage,
        "cooks_distance": fit.cooks_distance,
    }
