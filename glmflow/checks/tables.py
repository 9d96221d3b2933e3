"""The `checks` and `observations` tables, and what the figures of residuals and data are drawn from."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from glmflow.arrays import Array
from glmflow.checks import design, distribution, normal
from glmflow.checks.finding import Finding
from glmflow.checks.fit import Fit
from glmflow.checks.overview import add_data_figures, variables
from glmflow.checks.pattern import Pattern, patterns_in, residual_pattern
from glmflow.checks.residual_figures import add_residual_figures
from glmflow.checks.shapiro import MOST_VALUES
from glmflow.checks.sheet import Sheet
from glmflow.checks.spatial import Places, moran
from glmflow.checks.temporal import Series, autocorrelation, series_of
from glmflow.engine.fits import Ending
from glmflow.model.study import Study, Tables


def check_tables(study: Study) -> Tables:
    fits = [Fit(study, model) for model in study.detailed]
    if not fits:
        return Tables()
    places = Places(study) if study.spec.data.coordinates else None
    rows: list[tuple[str, str, Finding]] = []
    sheet = Sheet(study)
    with np.errstate(all="ignore"):  # separated fits have means at the very end of their range
        for fit in fits:
            patterns, series = patterns_in(fit), series_of(fit) if study.spec.data.time else None
            rows += [(fit.model.name, *found) for found in findings(fit, patterns, places, series)]
            if study.drawn:
                add_residual_figures(sheet, fit, patterns, places, series)
        tables = {"checks": _checks(rows), "observations": _observations(fits)}
        if not study.drawn:
            return Tables(tables)
        add_data_figures(sheet, fits)
        return Tables(tables, {"check_figures": sheet.frame(), "variables": variables(study)})


def findings(
    fit: Fit, patterns: list[Pattern], places: Places | None, series: Series | None
) -> Iterator[tuple[str, Finding]]:
    own, has_trials = fit.residuals, fit.family.weights_are == "trials"
    rows = (fit.tested.n, fit.n, "rows")
    yield "uniformity", _among(distribution.uniformity(fit), *rows)
    if own.is_count or (has_trials and not own.is_binary):
        yield "dispersion", _among(distribution.dispersion(fit), *rows)
    if own.is_count:
        yield "zero_inflation", _among(distribution.zero_inflation(fit), *rows)
    yield "outliers", distribution.outliers(fit)
    yield "residual_pattern", _among(residual_pattern(fit, patterns), *rows)
    if own.normal_values is not None:
        yield "breusch_pagan", _among(normal.breusch_pagan(fit, patterns), *rows)
        yield "shapiro_wilk", _among(normal.shapiro_wilk(fit), min(fit.tested.n, MOST_VALUES), fit.n, "rows")
    if places is not None:
        yield "moran", _among(moran(fit, places), len(places), places.total, "places")
    if series is not None:
        yield "autocorrelation", autocorrelation(fit, series)
    if has_trials or fit.model.fit.endings[0] == Ending.SEPARATED:
        yield "separation", design.separation(fit)
    yield "sample_size", design.sample_size(fit)
    yield from (("vif", finding) for finding in design.vif(fit))


def _among(finding: Finding, used: int, total: int, unit: str) -> Finding:
    """Say so where a test used a sample."""
    if used == total or np.isnan(finding.p_value):
        return finding
    return replace(finding, meaning=f"{finding.meaning} Tested in a random {used:,} of the {total:,} {unit}.")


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
