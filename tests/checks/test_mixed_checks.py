"""Random slopes, the groups' effects, series within groups, and rounding. Each truth is simulated."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
import yaml
from scipy.special import expit
from statsmodels.stats.anova import anova_lm

import glmflow

SITES, VISITS = 24, 12


def checks(frame, formula, data=None, **settings):
    spec = {"data": data or {}, "models": {"m": {"formula": formula, **settings}}, "validate": False}
    return glmflow.analyse(spec, frame).checks.set_index("check")


def followed(frame, finding, **model):
    return checks(frame, **model | yaml.safe_load(finding["mend"]))


@pytest.fixture
def visits():
    rng = np.random.default_rng(7)
    site = np.repeat(np.arange(SITES), VISITS)
    frame = pd.DataFrame({"site": [f"s{own:02}" for own in site], "visit": np.tile(np.arange(VISITS), SITES)})
    return frame.assign(
        x=rng.normal(size=len(site)),
        f=np.array(list("abc"))[frame["visit"] % 3],
        height=np.linspace(-2, 2, SITES)[site],
        level=rng.normal(size=SITES)[site],
        slope=rng.normal(size=SITES)[site],
        noise=rng.normal(size=len(site)),
    )


def test_the_test_of_slopes_is_the_f_test_of_a_slope_for_each_site(visits):
    visits["y"] = visits.eval("level + (1 + slope / 4) * x + noise")
    fits = [smf.ols(formula, visits).fit() for formula in ("y ~ x + site", "y ~ x * site")]
    exact = anova_lm(*fits).iloc[1]
    found = checks(visits, "y ~ x + (1 | site)").loc["random_slopes"]
    # The mixed model's common slope also draws a little on the differences between sites.
    assert (found["statistic"], found["p_value"]) == pytest.approx((exact["F"], exact["Pr(>F)"]), rel=0.05)


@pytest.mark.parametrize("family", ["gaussian", "poisson", "binomial"])
def test_an_omitted_slope_is_found_and_its_mend_clears_it(visits, family):
    rng = np.random.default_rng(1)
    visits = pd.concat([visits] * 3, ignore_index=True)
    eta = visits.eval("level / 2 + slope * x").to_numpy()
    draws = {
        "gaussian": rng.normal(eta),
        "poisson": rng.poisson(np.exp(1 + eta / 2)),
        "binomial": rng.binomial(1, expit(1.5 * eta)),
    }
    visits["y"] = draws[family]
    model = {"formula": "y ~ x + height + (1 | site)", "family": family}
    found = checks(visits, **model).loc["random_slopes"]
    assert (found["verdict"], found["mend"]) == ("fail", "formula: y ~ x + height + (x | site)")
    assert followed(visits, found, **model).loc["random_slopes", "verdict"] == "ok"


def test_a_factor_that_varies_by_site_gets_one_variance(visits):
    cell = visits.groupby(["site", "f"])["x"].transform("first")
    visits["y"] = visits["level"] + cell + visits["noise"]
    found = checks(visits, "y ~ f + (1 | site)").loc["random_slopes"]
    assert found["mend"] == "formula: y ~ f + (1 | site) + (1 | site:f)"
    assert followed(visits, found).loc["random_slopes", "verdict"] == "ok"


def test_a_curve_among_the_sites_is_found_and_its_mend_clears_it(visits):
    visits["y"] = visits.eval("height + height ** 2 + level / 2 + noise")
    found = checks(visits, "y ~ height + (1 | site)").loc["group_effects"]
    assert (found["verdict"], found["mend"]) == ("fail", "formula: y ~ poly(height, 2) + (1 | site)")
    assert followed(visits, found).loc["group_effects", "verdict"] == "ok"


@pytest.mark.parametrize("random", ["(1 | site)", "(1 | visit) + (x | site)", "(1 | site/f)"])
def test_a_site_far_out_is_named(visits, random):
    visits["y"] = visits.eval("level + x + noise") - 10 * (visits["site"] == "s05")
    found = checks(visits, f"y ~ x + {random}").loc["group_effects"]
    assert found["verdict"] == "fail"
    assert "`s05` of `site` lies far below" in found["meaning"]


@pytest.mark.parametrize("sites", ["site", "(1 | site)", "half + twelfth", "half * twelfth"])
@pytest.mark.parametrize("rho", [0, 0.6])
def test_series_are_followed_whatever_tells_them_apart(visits, sites, rho):
    errors = visits["noise"].to_numpy().reshape(SITES, VISITS).copy()
    for visit in range(1, VISITS):
        errors[:, visit] += rho * errors[:, visit - 1]
    number = np.arange(len(visits)) // VISITS
    visits = visits.assign(y=errors.ravel(), half=number < 12, twelfth=[f"t{own % 12}" for own in number])
    found = checks(visits.sample(frac=1, random_state=1), f"y ~ x + {sites}", {"time": "visit"})
    assert found.loc["autocorrelation", "verdict"] == ("fail" if rho else "ok")
    assert "within each" in found.loc["autocorrelation", "meaning"]


def test_series_are_followed_when_no_two_sites_share_a_date(visits):
    visits["day"] = visits["visit"] * SITES + np.arange(len(visits)) // VISITS
    visits["y"] = visits.groupby("site")["noise"].cumsum()
    assert checks(visits, "y ~ site", {"time": "day"}).loc["autocorrelation", "verdict"] == "fail"


@pytest.mark.parametrize(
    ("formula", "family", "step"),
    [("y ~ x", "gaussian", 5), ("log(y) ~ x", "gaussian", 2.5), ("y ~ x", "gamma", 2.5)],
)
def test_rounding_alone_trips_no_check(formula, family, step):
    rng = np.random.default_rng(2)
    x = rng.normal(size=3000)
    mean = 30 + x / 4
    exact = {
        ("y ~ x", "gaussian"): rng.normal(mean, 4),
        ("log(y) ~ x", "gaussian"): rng.lognormal(np.log(mean), 0.1),
        ("y ~ x", "gamma"): rng.gamma(100, mean / 100),
    }[formula, family]
    found = checks(pd.DataFrame({"x": x, "y": step * np.round(exact / step)}), formula, family=family)
    assert set(found["verdict"]) == {"ok"}


def test_the_methods_say_that_residuals_were_spread(visits, tmp_path):
    frame = visits.assign(y=visits["noise"].round())
    glmflow.analyse({"models": {"m": "y ~ x"}, "validate": False}, frame).save(tmp_path / "out")
    assert "spread at random over its step" in (tmp_path / "out/methods.md").read_text(encoding="utf-8")


def test_rounding_excuses_no_skew():
    counts = np.random.default_rng(2).poisson(1, 500)
    assert checks(pd.DataFrame({"y": counts}), "y ~ 1").loc["shapiro_wilk", "verdict"] != "ok"
