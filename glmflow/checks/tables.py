"""The `checks` and `observations` tables, and what the figures of residuals and data are drawn from."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from glmflow.arrays import Array
from glmflow.checks.figures.data import data_figures
from glmflow.checks.figures.records import CheckFigures
from glmflow.checks.figures.residuals import residual_figures
from glmflow.checks.figures.storage import to_frame
from glmflow.checks.finding import Finding, Verdict, untested
from glmflow.checks.fit import Fit
from glmflow.checks.mixed import fit_of
from glmflow.checks.registry import CHECKS
from glmflow.checks.variables import variables
from glmflow.model.drawn_rows import drawn_rows
from glmflow.model.omissions import Omissions
from glmflow.model.study import Study, Tables

LEADING = ("basis_size", "level_means")  # these head the table, for all models together


class _Found(NamedTuple):
    model: str
    check: str
    finding: Finding


@np.errstate(all="ignore")  # separated fits have means at the very end of their range
def check_tables(study: Study) -> Tables:
    fits = [fit_of(study, model) for model in study.detailed]
    if not fits:
        return Tables()
    omissions = Omissions()
    made = Tables({"checks": _checks(fits, omissions)})
    with omissions.guard("table", "observations"):
        made.tables["observations"] = _observations(fits)
    if study.drawn:
        figures = _figures(fits, omissions)
        made.details["check_figures"] = to_frame(figures)
        made.details.update(drawn_rows(study, (rows.astype(np.intp) for rows in figures.point_rows)))
        with omissions.guard("table", "data_variables"):
            made.details["data_variables"] = variables(study)
    made.details.update(omissions.details)
    return made


def _figures(fits: list[Fit], omissions: Omissions) -> CheckFigures:
    residuals = []
    for fit in fits:
        with omissions.guard("figure", "residuals", fit.model.name):
            residuals.append(residual_figures(fit))
    data = None
    with omissions.guard("figure", "data"):
        data = data_figures(fits)
    return CheckFigures(tuple(residuals), data)


def _findings(fit: Fit, omissions: Omissions) -> list[_Found]:
    name = fit.model.name
    rows = []
    for check in CHECKS.values():
        findings = [untested("it could not be worked out for this fit")]
        with omissions.guard("check", check.name, name):
            findings = check.findings(fit)
        rows += [_Found(name, check.name, finding) for finding in findings]
    causes = [row for row in rows if CHECKS[row.check].upsets_others and row.finding.verdict == Verdict.FAIL]
    if not causes:
        return rows
    return [row if row in causes else row._replace(finding=replace(row.finding, mend="")) for row in rows]


def _checks(fits: list[Fit], omissions: Omissions) -> pd.DataFrame:
    rows = [row for fit in fits for row in _findings(fit, omissions)]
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
