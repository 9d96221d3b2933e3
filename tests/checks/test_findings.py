import numpy as np
import pandas as pd
import pytest
import yaml
from scipy import stats
from statsmodels.stats.diagnostic import het_breuschpagan
from statsmodels.stats.outliers_influence import variance_inflation_factor
from statsmodels.stats.stattools import durbin_watson

import glmflow
from glmflow.checks import spatial
from glmflow.checks.dispersion import is_overdispersed
from glmflow.checks.finding import Verdict, judge, upper_tail


def analyse(frame, formula, data=None, **settings):
    return glmflow.analyse({"data": data or {}, "models": {"m": {"formula": formula, **settings}}}, frame)


def check(result, name):
    (row,) = result.checks[result.checks["check"] == name].itertuples()
    return row


@pytest.fixture
def plots():
    rng = np.random.default_rng(4)
    frame = pd.DataFrame(rng.standard_normal((200, 5)), columns=["x", "z", "noise", "east", "north"])
    return frame.assign(y=frame["x"] + frame["noise"], day=rng.permutation(200), site=np.arange(200) // 10)


def test_the_checks_of_a_normal_response_agree_with_r(dataset):
    # R: m <- lm(Volume ~ Girth + Height, trees); shapiro.test(resid(m)); lmtest::bptest(m)
    result = analyse(dataset("trees"), "Volume ~ Girth + Height")
    found = [check(result, name) for name in ("shapiro_wilk", "breusch_pagan")]
    assert [(row.statistic, row.p_value) for row in found] == [
        pytest.approx((0.9743096, 0.6439824), rel=1e-5),
        pytest.approx((2.468143, 0.2911049), rel=1e-5),
    ]


@pytest.mark.parametrize(
    ("family", "ratio", "verdict"),
    [
        ("poisson", 1.6, True),
        ("poisson", 1.4, False),
        ("negbin", 3, False),
        ("quasipoisson", 3, False),
        ("gaussian", 3, False),
    ],
)
def test_a_ratio_alone_condemns_only_counts_whose_mean_fixes_their_variance(family, ratio, verdict):
    assert is_overdispersed(family, ratio) == verdict


def test_the_skewed_tail_is_that_of_a_chi_square():
    assert upper_tail((15 - 6) / np.sqrt(12), np.sqrt(8 / 6)) == pytest.approx(stats.chi2.sf(15, 6))


def test_a_slight_departure_passes_however_certain():
    assert [judge(1e-30, size, 0.02, 0.05) for size in (0.01, 0.03, 0.1)] == list(Verdict)


def test_a_linear_model_agrees_with_statsmodels_and_scipy(plots):
    result = analyse(plots, "y ~ x + z", {"time": "day"})
    rows, design = result.observations, np.c_[np.ones(200), plots[["x", "z"]]]
    found = check(result, "breusch_pagan")
    assert (found.statistic, found.p_value) == pytest.approx(
        het_breuschpagan(rows["resid_pearson"], design)[:2]
    )
    in_order = rows["resid_pearson"].to_numpy()[plots["day"].argsort()]
    assert check(result, "autocorrelation").statistic == pytest.approx(durbin_watson(in_order))
    exact, found = stats.kstest(rows["resid_quantile"], "uniform"), check(result, "uniformity")
    assert found.statistic == pytest.approx(exact.statistic)
    assert found.p_value == pytest.approx(exact.pvalue, abs=0.01)
    inflation = result.checks.query("check == 'vif' and term == 'x'")["statistic"].item()
    assert inflation == pytest.approx(variance_inflation_factor(design, 1))


def test_gvif_and_dispersion_agree_with_r(dataset):
    # R: g <- glm(Days ~ Eth + Sex + Age + Lrn, poisson, MASS::quine); car::vif(g)
    # sum(residuals(g, "pearson")^2) / df.residual(g)
    result = analyse(dataset("quine"), "Days ~ Eth + Sex + Age + Lrn", family="poisson")
    inflations = result.checks.query("check == 'vif'")["statistic"]
    assert list(inflations) == pytest.approx([1.003147, 1.086665, 1.649613, 1.613112], 1e-4)
    found = check(result, "dispersion")
    assert (found.statistic, found.verdict, found.mend) == (pytest.approx(13.16684), "fail", "family: negbin")


def test_overlap_that_centring_would_remove_is_no_fault(plots):
    inflations = analyse(plots.assign(x=plots["x"] + 50), "y ~ x * z + I(x^2)").checks.query("check == 'vif'")
    assert inflations["statistic"].min() > 100
    assert set(inflations["verdict"]) == {"ok"}


def morans_i(values, east, north):
    """By its definition."""
    weights = 1 / (np.hypot(east[:, None] - east, north[:, None] - north) + np.diag([np.inf] * len(east)))
    centred = values - values.mean()
    return centred @ (weights / weights.sum(axis=1, keepdims=True)) @ centred / (centred @ centred)


def test_moran_in_blocks_and_from_a_sample(plots, monkeypatch):
    plots["y"] += 2 * plots["east"]
    monkeypatch.setattr(spatial, "CELLS_AT_ONCE", 1000)
    result = analyse(plots, "y ~ x", {"coordinates": ["east", "north"]})
    exact = morans_i(
        *(own.to_numpy() for own in (result.observations["resid_pearson"], plots["east"], plots["north"]))
    )
    assert check(result, "moran").statistic == pytest.approx(exact)
    monkeypatch.setattr(spatial, "MOST_PLACES", 150)
    sampled = check(analyse(plots, "y ~ x", {"coordinates": ["east", "north"]}), "moran")
    assert (sampled.statistic, sampled.verdict) == (pytest.approx(exact, abs=0.05), "fail")


def test_rows_that_share_a_place_or_a_date_are_pooled_and_gaps_skipped(plots):
    sites = plots.groupby("site")[["east", "north"]].transform("first")
    plots = plots.assign(**sites, date=[f"2020-03-{site + 1:02}" for site in plots["site"]])
    plots.loc[:9, ["east", "date"]] = None
    result = analyse(plots, "y ~ x", {"coordinates": ["east", "north"], "time": "date"})
    pooled = (
        plots.assign(e=result.observations["resid_pearson"]).dropna().groupby("site").mean(numeric_only=True)
    )
    assert check(result, "moran").statistic == pytest.approx(
        morans_i(*pooled[["e", "east", "north"]].to_numpy().T)
    )
    assert check(result, "autocorrelation").statistic == pytest.approx(durbin_watson(pooled["e"]))


def test_repeated_visits_are_followed_within_each_group(plots):
    plots = plots.assign(visit=np.arange(200) % 10, y=plots.groupby("site")["noise"].cumsum())
    found = check(analyse(plots, "y ~ x + (1 | site)", {"time": "visit"}), "autocorrelation")
    assert found.verdict == "fail"
    assert "within each `site`" in found.meaning


def test_an_outlier_is_named_by_its_id(plots):
    plots = plots.assign(tag=[f"nest {k}" for k in range(200)])
    plots.loc[17, "y"] += 9
    found = check(analyse(plots, "y ~ x", {"id": "tag"}), "outliers")
    assert (found.verdict, found.mend) == ("fail", "family: student")
    assert "`nest 17`" in found.meaning


def test_a_table_of_frequencies_is_not_read_as_single_rows():
    dose = np.repeat(np.linspace(-6, 0, 60), 2)
    chance, dead = 1 / (1 + np.exp(-dose)), np.tile([0, 1], 60)
    table = pd.DataFrame(
        {"dose": dose, "dead": dead, "count": np.ceil(500 * np.where(dead, chance, 1 - chance))}
    )
    assert set(analyse(table, "dead ~ dose", family="binomial", weights="count").checks["verdict"]) == {"ok"}


@pytest.mark.parametrize(
    ("response", "family", "name", "mend"),
    [
        (lambda p: p["y"] + p["x"] ** 2, "gaussian", "residual_pattern", "formula: y ~ poly(x, 2) + z"),
        (lambda p: np.exp(p["y"]), "gaussian", "shapiro_wilk", "family: lognormal"),
        (lambda p: p["noise"] * np.exp(p["z"] / 2), "gaussian", "breusch_pagan", "dispersion: ~ z"),
        (lambda p: 1 * (p["x"] > 0), "binomial", "separation", "method: firth"),
        (
            lambda p: stats.poisson.ppf(stats.norm.cdf(p["noise"]), 4) * (p["east"] < 0.5),
            "poisson",
            "zero_inflation",
            "zero_inflation: ~ 1",
        ),
    ],
)
def test_a_mend_is_a_line_of_the_spec_that_clears_its_finding(plots, response, family, name, mend):
    plots["y"] = response(plots)
    model = {"formula": "y ~ x + z", "family": family}
    found = check(analyse(plots, **model), name)
    assert (found.verdict != "ok", found.mend) == (True, mend)
    assert check(analyse(plots, **model | yaml.safe_load(mend)), name).verdict == "ok"


@pytest.mark.parametrize("formula", ["y ~ 1", "y ~ 0 + x", "y ~ 0 + factor(site > 0)", "y ~ x + I(2 * x)"])
@pytest.mark.parametrize("rows", [[0, 1, 10, 11, 12], range(8, 16)])
def test_tiny_and_odd_models_get_every_check(plots, formula, rows):
    result = analyse(plots.iloc[list(rows)], formula, {"coordinates": ["east", "north"], "time": "day"})
    every = {"uniformity", "outliers", "residual_pattern", "vif", "sample_size", "moran", "autocorrelation"}
    assert every <= set(result.checks["check"])
    assert result.checks["meaning"].str.endswith(".").all()


def test_a_response_that_never_varies_has_no_autocorrelation(plots):
    places = {"coordinates": ["east", "north"], "time": "day"}
    found = analyse(plots.assign(y=0), "y ~ 1", places, family="binomial").checks
    assert list(found.query("verdict != 'ok'")["check"]) == ["separation"]


@pytest.mark.parametrize("seed", [1, 2])
def test_shapiro_wilk_of_a_mixed_model_agrees_with_lme4(dataset, seed):
    # R: shapiro.test(resid(lmer(Reaction ~ Days + (1 | Subject), sleepstudy, REML = FALSE)))
    spec = {"seed": seed, "models": {"m": "Reaction ~ Days + (1 | Subject)"}, "reml": False}
    row = glmflow.analyse(spec, dataset("sleepstudy")).checks.set_index("check").loc["shapiro_wilk"]
    assert (row["statistic"], row["p_value"]) == pytest.approx((0.97516678, 0.0026535325), rel=1e-4)


def test_unequal_groups_alone_do_not_fail_normality():
    rng, site = np.random.default_rng(3), np.repeat(np.arange(830), [1] * 800 + [20] * 30)
    rows = pd.DataFrame({"site": site, "y": 3 * rng.normal(size=830)[site] + rng.normal(size=len(site))})
    checks = glmflow.analyse({"models": {"m": "y ~ (1 | site)"}}, rows).checks.set_index("check")
    assert checks.loc["shapiro_wilk", "p_value"] < 1e-4
    assert checks.loc["shapiro_wilk", "verdict"] == "ok"


def test_a_paired_t_test_does_not_fail_for_its_many_coefficients():
    rng = np.random.default_rng(3)
    frame = pd.DataFrame({"pair": np.repeat([f"p{k}" for k in range(30)], 2), "dose": ["low", "high"] * 30})
    frame["y"] = np.repeat(rng.normal(size=30), 2) + rng.normal(size=60)
    checks = glmflow.analyse({"models": {"m": "y ~ dose + pair"}, "validate": False}, frame).checks
    checks = checks.set_index("check")
    assert checks["verdict"][checks["verdict"] != "ok"].to_dict() == {"sample_size": "warn"}
    assert "intervals allow for that" in checks.loc["sample_size", "meaning"]
    # Each pair's residuals are equal in size, so the pairs explain all of their squares: n R² = n.
    assert checks.loc["breusch_pagan", "statistic"] == pytest.approx(60)
    assert checks.loc["breusch_pagan", "meaning"].startswith("Not tested")


@pytest.mark.parametrize("keys", [{"method": "robust"}, {"dispersion": "~ x0"}])
def test_a_crowded_model_without_exact_tests_fails_for_its_size(keys):
    frame = pd.DataFrame(np.random.default_rng(1).normal(size=(16, 7))).add_prefix("x")
    model = {"formula": "x6 ~ x0 + x1 + x2 + x3 + x4 + x5", **keys}
    checks = glmflow.analyse({"models": {"m": model}, "validate": False}, frame).checks
    assert checks.query("check == 'sample_size'")["verdict"].tolist() == ["fail"]
