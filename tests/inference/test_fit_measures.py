"""R² and AUC credit a model with what its own terms explain."""

import numpy as np
import pandas as pd
import pytest

import glmflow


@pytest.fixture(scope="module")
def plots():
    rng = np.random.default_rng(3)
    site = np.repeat(np.arange(40), 10)
    rows = pd.DataFrame({"site": site, "x": rng.normal(size=400), "days": rng.integers(1, 30, 400)})
    eta = 1 + 0.4 * rows["x"] + rng.normal(0, 0.6, 40)[site]
    present = rng.uniform(size=400) < 0.6
    return rows.assign(y=rng.poisson(np.exp(eta) * rows["days"]), mass=present * np.exp(rng.normal(eta, 0.5)))


def analysed(rows, models, **spec):
    return glmflow.analyse({"models": models, "report": {"detail": "all"}, "validate": False, **spec}, rows)


def test_the_null_of_cox_and_snell_keeps_the_random_effects_whether_or_not_it_is_listed(plots):
    models = {"x": "y ~ x + (1 | site)", "null": "y ~ 1 + (1 | site)"}
    both = analysed(plots, models, family="negbin")
    loglik = both.ranking.set_index("model")["loglik"]
    expected = 1 - np.exp(-2 * (loglik["x"] - loglik["null"]) / 400)
    alone = analysed(plots, {"x": models["x"]}, family="negbin")
    for result in (both, alone):
        assert result.fit.set_index("model").loc["x", "r2_lr"] == pytest.approx(expected, abs=1e-5)


def test_nakagawa_counts_the_zeros_of_a_hurdle(plots):
    model = {"formula": "mass ~ x + (1 | site)", "family": "lognormal", "hurdle": "~ 1"}
    result = analysed(plots, {"m": model}, reml=False)
    fit, between = result.fit.iloc[0], result.tables["random"]["estimate"][0] ** 2
    # A lognormal that is present with chance p has log(1 + CV²) = sigma² - log p.
    within = fit["sigma"] ** 2 - np.log((plots["mass"] > 0).mean())
    assert fit["icc"] == pytest.approx(between / (between + within), abs=1e-4)


@pytest.mark.parametrize("groups", ["", " + (1 | site)"])
def test_a_model_that_is_only_an_offset_has_no_r_squared(plots, groups):
    models = {"effort": f"y ~ offset(log(days)){groups}", "x": f"y ~ x + offset(log(days)){groups}"}
    measures = analysed(plots, models, family="poisson").fit.set_index("model").filter(like="r2")
    assert measures.loc["effort"].isna().all()
    assert (measures.loc["x"] > 0.1).all()
