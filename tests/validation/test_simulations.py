"""The bootstrap and power, against exact theory, within four Monte-Carlo errors."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

import glmflow


def near(share, draws):
    return pytest.approx(share, abs=4 * np.sqrt(share * (1 - share) / draws))


def test_the_simulated_p_of_linear_models_is_the_f_tests(dataset):
    models = {"small": "rating ~ complaints", "large": "rating ~ complaints + learning + advance + raises"}
    tests = glmflow.analyse(
        {"models": models, "validate": {"bootstrap": 2000}}, dataset("attitude").head(12)
    ).tests
    assert tests["p_bootstrap"].item() == near(tests["p_f"].item(), 2000)
    assert tests["p_chisq"].item() != near(tests["p_f"].item(), 2000)


def test_weights_that_count_are_simulated_as_so_many_rows():
    cells = pd.DataFrame({"y": [0, 1, 0, 1], "x": [0, 0, 1, 1], "count": [110, 90, 96, 104]})
    spec = {
        "family": "binomial",
        "weights": "count",
        "rank": {"criterion": "AIC"},
        "validate": {"bootstrap": 1000},
    }
    tests = glmflow.analyse(spec | {"models": {"null": "y ~ 1", "x": "y ~ x"}}, cells).tests
    assert tests["p_bootstrap"].item() == near(tests["p_chisq"].item(), 1000)


def test_one_models_bootstrap_error_is_the_sandwich():
    rng = np.random.default_rng(1)
    data = pd.DataFrame({"x": rng.normal(size=400), "z": rng.normal(size=400)})
    data["y"] = data["x"] * (1 + rng.normal(size=400))
    alone = glmflow.analyse({"models": {"m": "y ~ x"}, "validate": {"bootstrap": 1000}}, data).bootstrap
    sandwich = smf.ols("y ~ x", data).fit(cov_type="HC0")
    assert alone["std_error"].tolist() == pytest.approx(sandwich.bse.tolist(), rel=0.09)
    assert alone[["conf_low", "conf_high"]].to_numpy() == pytest.approx(
        sandwich.conf_int().to_numpy(), abs=0.03
    )
    chosen = glmflow.analyse(
        {"dredge": {"formula": "y ~ x + z"}, "validate": {"bootstrap": 200}}, data
    ).bootstrap
    assert 0 < chosen.set_index("term").loc["z", "included"] < 0.9


def test_whole_groups_are_resampled(dataset):
    sleep = dataset("sleepstudy")
    spec = {"models": {"m": "Reaction ~ Days + (1 | Subject)"}, "validate": {"bootstrap": 300}}
    clustered = smf.ols("Reaction ~ Days", sleep).fit(
        cov_type="cluster", cov_kwds={"groups": sleep["Subject"]}
    )
    assert glmflow.analyse(spec, sleep).bootstrap["std_error"].tolist() == pytest.approx(
        clustered.bse.tolist(), rel=0.17
    )


def test_a_resample_without_the_baseline_gives_no_contrast(dataset):
    trees = dataset("trees").assign(soil=["a"] + ["m", "n"] * 15)
    result = glmflow.analyse(
        {"models": {"m": "Volume ~ Girth + soil"}, "validate": {"bootstrap": 500}}, trees
    )
    resamples = result.bootstrap.set_index("term")["resamples"]
    assert resamples["Girth"] == 500
    assert resamples["soilm"] / 500 == near(1 - (30 / 31) ** 31, 500)


@pytest.mark.parametrize("n", [20, 12_000], ids=["fitted together", "fitted alone"])
def test_power_from_assumed_values_is_the_t_tests(dataset, n):
    effect, draws = 4.5 / n**0.5, 1000 if n == 20 else 200
    asked = {"n": [n], "simulations": draws, "coefficients": {"woolB": 3 * effect, "sigma": 3}}
    power = glmflow.analyse(
        {"models": {"m": "breaks ~ wool"}, "validate": {"power": asked}}, dataset("warpbreaks")
    ).power
    k = np.arange(1, n)  # the rows of one wool, which are binomial
    k = k[stats.binom.pmf(k, n, 0.5) > 1e-9]
    given = stats.ncf.sf(stats.f.isf(0.05, 1, n - 2), 1, n - 2, effect**2 * k * (n - k) / n)
    assert power["power"].item() == near(stats.binom.pmf(k, n, 0.5) @ given, draws)


@pytest.mark.parametrize(("family", "mean"), [("poisson", "1"), ("negbin", "side")])
def test_power_covers_the_terms_of_a_zero_part(family, mean):
    rng = np.random.default_rng(5)
    data = pd.DataFrame({"side": np.tile([-1, 1], 100)})
    data["y"] = (1 + rng.negative_binomial(3, 0.4, 200)) * rng.integers(0, 2, 200)
    asked = {"n": [200], "simulations": 150, "coefficients": {"zero: (Intercept)": 0, "zero: side": 0.3}}
    model = {"formula": f"y ~ {mean}", "family": family, "hurdle": "~ side"}
    power = glmflow.analyse({"models": {"m": model}, "validate": {"power": asked}}, data).power
    # A hurdle is a logistic regression, whose slope here has a variance of 1 / (n p (1 - p)).
    p = stats.logistic.cdf(0.3)
    expected = stats.norm.sf(1.96 - 0.3 * np.sqrt(200 * p * (1 - p)))
    assert power.set_index("term").loc["zero: side", "power"] == near(expected, 150)


def test_power_draws_new_groups():
    rng = np.random.default_rng(3)
    data = pd.DataFrame({"plot": np.repeat(np.arange(10), 4), "dose": np.repeat([-1, 1], 20)})
    data["y"] = rng.normal(size=10)[data["plot"]] * 2 + rng.normal(size=40)
    asked = {"n": [400], "simulations": 300, "coefficients": {"dose": 0.4}}
    result = glmflow.analyse({"models": {"m": "y ~ dose + (1 | plot)"}, "validate": {"power": asked}}, data)
    # With 100 balanced groups, the test is nearly a z test on their means.
    error = np.sqrt((result.random["estimate"].iloc[0] ** 2 + result.fit["sigma"].item() ** 2 / 4) / 100)
    assert result.power["n_groups"].item() == 100
    assert result.power["power"].item() == near(stats.norm.sf(1.96 - 0.4 / error), 300)


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        ({"power": {"model": "wol", "n": [50]}}, "`wool`"),
        ({"power": {"model": "null", "n": [50]}}, "no terms to test"),
        ({"power": {"model": "wool", "n": [3]}}, "3 parameters"),
        ({"power": {"model": "wool", "n": [50], "coefficients": {"woolb": 1}}}, "Write `woolB`"),
        ({"power": {"model": "wool", "n": [50], "coefficients": {"sigma": 0}}}, "above zero"),
        ({"power": {"n": [50], "coefficients": {"woolB": 1}}}, "none is named"),
        ({"power": {"model": "wool", "n": [10**7], "simulations": 10**5}}, "hours"),
        ({"cross_validation": {"folds": 60}}, "54 rows cannot fill 60 folds"),
        ({"cross_validation": {"group": "tenson"}}, "`tension`"),
        ({"cross_validation": {"group": "loom"}}, "belongs to no fold"),
        ({"cross_validation": {"group": "mill"}}, "only one value"),
    ],
)
def test_what_cannot_be_done_is_refused(dataset, asked, words):
    data = dataset("warpbreaks").assign(mill="A", loom=[None, *"ab" * 26, "a"])
    with pytest.raises(glmflow.GlmflowError, match=words):
        glmflow.analyse({"models": {"null": "breaks ~ 1", "wool": "breaks ~ wool"}, "validate": asked}, data)


def test_leaving_out_each_of_too_many_rows_is_refused():
    data = pd.DataFrame({"y": np.arange(10_001.0)})
    with pytest.raises(glmflow.GlmflowError, match="the limit is 10,000"):
        glmflow.analyse({"models": {"m": "y ~ 1"}, "validate": {"influence": True}}, data)


def test_fewer_rows_than_two_groups_hold_are_refused(dataset):
    spec = {"models": {"m": "Reaction ~ Days + (1 | Subject)"}, "validate": {"power": {"n": [12]}}}
    with pytest.raises(glmflow.GlmflowError, match="do not make two groups of `Subject`"):
        glmflow.analyse(spec, dataset("sleepstudy"))


@pytest.mark.long
def test_a_smooth_is_detected_where_it_is_and_seldom_elsewhere():
    rng = np.random.default_rng(1)
    data = pd.DataFrame({"x": rng.random(3000), "z": rng.random(3000)})
    data["y"] = np.sin(6 * data["x"]) + rng.normal(size=3000)
    spec = {
        "models": {"m": "y ~ s(x, k = 6) + s(z, k = 6)"},
        "validate": {"power": {"n": 150, "simulations": 80}},
    }
    power = glmflow.analyse(spec, data, jobs=1).power.set_index("term")["power"]
    assert power["s(x)"] > 0.95
    assert power["s(z)"] == near(0.05, 80)
