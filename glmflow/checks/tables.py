"""The `checks` and `observations` tables, and what the figures of residuals and data are drawn from."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from glmflow.arrays import Array
from glmflow.checks.figures.data import data_figures
from glmflow.checks.figures.records import CheckFigures
from glmflow.checks.figures.residuals import residual_figures
from glmflow.checks.figures.storage import to_frame
from glmflow.checks.finding import Finding
from glmflow.checks.fit import Fit
from glmflow.checks.mixed import fit_of
from glmflow.checks.registry import CHECKS
from glmflow.checks.variables import variables
from glmflow.model.study import Study, Tables

LEADING = ("basis_size", "level_means")  # these head the table, for all models together


class _Found(NamedTuple):
    model: str
    check: str
    finding: Finding


def check_tables(study: Study) -> Tables:
    fits = [fit_of(study, model) for model in study.detailed]
    if not fits:
        return Tables()
    with np.errstate(all="ignore"):  # separated fits have means at the very end of their range
        tables = {"checks": _checks(fits), "observations": _observations(fits)}
        if not study.drawn:
            return Tables(tables)
        figures = CheckFigures(tuple(map(residual_figures, fits)), data_figures(fits))
        return Tables(tables, {"check_figures": to_frame(figures), "data_variables": variables(study)})


def _checks(fits: list[Fit]) -> pd.DataFrame:
    rows = [
        _Found(fit.model.name, check.name, finding)
        for fit in fits
        for check in CHECKS.values()
        for finding in check.findings(fit)
    ]
    rows.sort(key=lambda row: row.check not in LEADING)
    return pd.DataFrame(
        {
            "model": [row.model for row in rows],
            "check": [row.check for row in rows],
            "term": [row.finding.term for row in rows],
            "statistic": np.array([row.finding.statistic for row in rows], float),
            "p_value": np.array([row.finding.p_value for row in rows], float),
            "verdict": [row.finding.verdict.value for row in rows],
            "meaning": [row.finding.meaning for row in rows],
            "mend": [row.finding.mend for row in rows],
        }
    )


def _observations(fits: list[Fit]) -> pd.DataFrame:
    by_model = [_by_row(fit) for fit in fits]
    names = pd.array([fit.model.name for fit in fits], dtype="str")
    keys = {
        "model": names.take(np.repeat(np.arange(len(fits)), fits[0].n)),
        "row": np.tile(fits[0].frame.rows, len(fits)),
    }
    values = {name: np.concatenate([own[name] for own in by_model]) for name in by_model[0]}
    return pd.DataFrame(keys | values, copy=False)


def _by_row(fit: Fit) -> dict[str, Array]:
    return {
        "fitted": fit.fitted,
        "resid_deviance": fit.deviance_residuals,
        "resid_pearson": fit.pearson if fit.pearson.any() else np.full(fit.n, np.nan),
        "resid_quantile": fit.marginal_quantiles,
        "leverage": fit.leverage,
        "cooks_distance": fit.cooks_distance,
    }
