import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import glmflow


def analysed(data, formula, **model):
    return glmflow.analyse({"models": {"m": {"formula": formula, **model}}, "validate": False}, data)


@pytest.mark.parametrize("sd", [1, 0])
def test_a_balanced_design_gets_nearly_its_exact_limits(sd):
    rng = np.random.default_rng(1)
    y = rng.normal(size=(12, 10))
    y += sd * rng.normal(size=(12, 1)) - (not sd) * y.mean(axis=1, keepdims=True) / 2
    found = analysed(pd.DataFrame({"y": y.ravel(), "g": np.arange(120) // 10}), "y ~ (1 | g)")
    random, fit = found.random.iloc[0], found.fit.iloc[0]
    # Searle, Casella & McCulloch (1992), Variance Components. At zero, the mean squares are pooled.
    between, within = (
        (10 * y.mean(axis=1).var(ddof=1), y.var(axis=1, ddof=1).mean()) if sd else [y.var(ddof=1)] * 2
    )
    tails = np.array([0.975, 0.025])
    ratio = np.maximum((between / within / stats.f.ppf(tails, 11, 108) - 1) / 10, 0)
    assert (random["estimate"] > 0) == bool(sd)
    assert random[["conf_low", "conf_high"]].tolist() == pytest.approx(np.sqrt(ratio * within), rel=0.05)
    assert fit[["icc_low", "icc_high"]].tolist() == pytest.approx(ratio / (1 + ratio), abs=0.015)
    df = 108 if sd else 119
    assert fit[["sigma_low", "sigma_high"]].tolist() == pytest.approx(
        np.sqrt(within * df / stats.chi2.ppf(tails, df)), rel=2e-3
    )


def test_theta_at_the_poisson_limit_still_has_a_lower_limit():
    y = np.random.default_rng(5).binomial(40, 0.1, 200)
    fit = analysed(pd.DataFrame({"y": y}), "y ~ 1", family="negbin").fit.iloc[0]

    def excess(theta):
        lost = stats.poisson.logpmf(y, y.mean()) - stats.nbinom.logpmf(y, theta, theta / (theta + y.mean()))
        adjustment = np.log(theta / (theta + y.mean()))  # Cox & Reid (1987)
        return 2 * lost.sum() + adjustment - stats.chi2.ppf(0.95, 1)

    assert fit["theta"] == fit["theta_high"] == np.inf
    assert fit["theta_low"] == pytest.approx(optimize.brentq(excess, 1, 1e4), rel=0.05)


@pytest.mark.long
def test_a_posterior_gives_much_the_same(dataset):
    pytest.importorskip("nutpie")
    ml, bayes = (
        analysed(dataset("sleepstudy"), "Reaction ~ Days + (1 | Subject)", **keys)
        for keys in ({}, {"method": "bayes", "chains": 2, "draws": 500})
    )
    for table, columns in (("random", "conf_"), ("fit", "icc_|sigma_")):
        ours, theirs = (own.tables[table].filter(regex=columns).sort_index(axis=1) for own in (ml, bayes))
        np.testing.assert_allclose(ours, theirs, rtol=0.12)
