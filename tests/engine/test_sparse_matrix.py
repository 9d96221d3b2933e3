"""A factor of many levels, whose columns are kept sparse and profiled without Hessians."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq
from scipy.stats import chi2

import glmflow
from glmflow.engine import model_matrix
from glmflow.inference import profiles

LEVELS, VISITS = 64, 4
RNG = np.random.default_rng(1)
SITE = np.arange(LEVELS * VISITS) % LEVELS
PLOTS = pd.DataFrame({"site": [f"s{k:03}" for k in SITE], "x": RNG.normal(size=len(SITE))})
PLOTS["visit"] = np.arange(len(SITE)) // LEVELS
PLOTS["y"] = RNG.negative_binomial(6, 6 / (6 + np.exp(1.5 + 0.3 * PLOTS["x"]))) * (SITE != 7)


def fitted(formula, family, monkeypatch, wide=LEVELS):
    for module in (model_matrix, profiles):
        monkeypatch.setattr(module, "WIDE", wide)
    return glmflow.analyse({"family": family, "models": {"m": formula}, "validate": False}, PLOTS, jobs=1)


def test_each_site_has_the_profile_limits_of_its_own_poisson_total(monkeypatch):
    found = (
        fitted("y ~ 0 + site", "poisson", monkeypatch).coefficients[["profile_low", "profile_high"]].values
    )
    critical = chi2.ppf(0.95, 1)

    def excess(eta, total):  # the deviance of one Poisson count
        return 2 * (total * (np.log(total / VISITS) - eta - 1) + VISITS * np.exp(eta)) - critical

    for total, limits in zip(PLOTS.groupby("site")["y"].sum(), found, strict=True):
        if total:
            expected = [brentq(excess, np.log(total / VISITS), end, (total,)) for end in (-20, 20)]
        else:
            expected = [np.nan, np.log(critical / (2 * VISITS))]
        assert limits == pytest.approx(expected, abs=2e-3, nan_ok=True)


@pytest.mark.parametrize(
    ("formula", "family"),
    [
        ("y ~ x + site", "poisson"),
        ("I(y + 1) ~ x + site", "gamma"),
        ("y ~ x + site + (1 | visit)", "gaussian"),
    ],
)
def test_the_tables_are_those_of_dense_columns(formula, family, monkeypatch):
    sparse, dense = (fitted(formula, family, monkeypatch, wide) for wide in (LEVELS, np.inf))
    is_finite = dense.coefficients["term"] != "sites007"
    pd.testing.assert_frame_equal(sparse.coefficients[is_finite], dense.coefficients[is_finite], atol=2e-3)
    for name in ("ranking", "terms", "observations"):
        pd.testing.assert_frame_equal(sparse.tables[name], dense.tables[name], atol=1e-3, rtol=1e-4)
