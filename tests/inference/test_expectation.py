"""E[y], against closed forms and SciPy's integrals of the fitted coefficients."""

import html
import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, ndtr

import glmflow


@pytest.fixture(scope="module")
def sites():
    rng = np.random.default_rng(4)
    site = np.repeat(np.arange(30), 10)
    treated = np.tile([0, 1], 150)
    eta = rng.normal(0, 0.8, 30)[site] + treated * (0.5 + rng.normal(0, 0.5, 30)[site])
    return pd.DataFrame(
        {
            "site": [f"s{k}" for k in site],
            "trt": np.where(treated, "B", "A"),
            "count": rng.poisson(np.exp(1 + eta)) * (rng.uniform(size=300) > 0.15),
            "alive": rng.binomial(1, expit(2 * eta)),
            "mass": np.exp(2 + eta + rng.normal(0, 0.5, 300)),
            "grade": np.digitize(2 * eta + rng.logistic(size=300), [-1, 1]) + 1,
            "w": rng.integers(1, 4, 300),
        }
    )


def analysed(data, model, **spec):
    means = {"a": {"vary": "trt", "contrasts": "pairwise"}}
    return glmflow.analyse({"models": {"m": model}, "means": means, "validate": False, **spec}, data)


def intercept(result, part="mean"):
    return result.coefficients.set_index(["part", "term"]).loc[(part, "(Intercept)"), "estimate"]


def text_of(result, folder):
    result.save(folder)
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", (folder / "report.html").read_text())).split())


@pytest.mark.parametrize(
    ("left", "keys", "mean"),
    [
        ("count", {"family": "poisson"}, lambda eta, zero: np.exp(eta)),
        ("alive", {"family": "binomial"}, lambda eta, zero: expit(eta)),
        ("alive", {"family": "binomial", "link": "probit"}, lambda eta, zero: ndtr(eta)),
        ("alive", {"family": "binomial", "link": "cloglog"}, lambda eta, zero: -np.expm1(-np.exp(eta))),
        ("mass", {"family": "gamma", "link": "sqrt"}, lambda eta, zero: max(eta, 0) ** 2),
        (
            "count",
            {"family": "poisson", "zero_inflation": "~ 1"},
            lambda eta, zero: expit(-zero) * np.exp(eta),
        ),
        (
            "count",
            {"family": "poisson", "hurdle": "~ 1"},
            lambda eta, zero: expit(-zero) * np.exp(eta) / -np.expm1(-np.exp(eta)),
        ),
    ],
)
def test_a_mean_is_integrated_over_the_groups(sites, left, keys, mean):
    result = analysed(sites, {"formula": f"{left} ~ trt + (1 | site)", **keys})
    zero = intercept(result, "zero") if {"hurdle", "zero_inflation"} & set(keys) else None
    groups = stats.norm(intercept(result), result.random["estimate"].iloc[0])
    low, high = groups.ppf([1e-15, 1 - 1e-15])
    first = result.means.iloc[0]
    assert first["estimate"] == pytest.approx(
        groups.expect(lambda eta: mean(eta, zero), lb=low, ub=high), rel=1e-4
    )
    assert first["conf_low"] < first["estimate"] < first["conf_high"]
    assert first["expectation"] == "mean"


def test_an_expected_class_is_integrated_over_the_groups(sites):
    result = analysed(sites, {"formula": "grade ~ trt + (1 | site)", "family": "ordinal"})
    cuts = result.coefficients["estimate"].iloc[:2].to_numpy()
    groups = stats.norm(0, result.random["estimate"].iloc[0])
    assert result.means["estimate"].iloc[0] == pytest.approx(
        groups.expect(lambda b: 1 + expit(b - cuts).sum())
    )


def test_a_random_slope_gives_each_level_its_own_variance(sites, tmp_path):
    result = analysed(sites, {"formula": "count ~ trt + (trt | site)", "family": "poisson"})
    level, slope, correlation = result.random["estimate"]
    variances = np.array([level**2, level**2 + slope**2 + 2 * correlation * level * slope])
    means = np.exp(result.coefficients["estimate"].cumsum().to_numpy() + variances / 2)
    assert result.means["estimate"].tolist() == pytest.approx(means)
    contrast = result.contrasts.iloc[0]
    assert contrast["ratio"] == pytest.approx(np.exp(-result.coefficients["estimate"].iloc[1]))
    assert contrast[["difference", "mean_ratio"]].tolist() == pytest.approx(
        [means[0] - means[1], means[0] / means[1]]
    )
    text = text_of(result, tmp_path)
    assert "Comparisons are within a group, so they need not match" in text
    assert "The contrasts and p-values are within a group" in text


def test_the_limits_of_a_lognormal_mean_carry_the_error_of_sigma(sites):
    # Cox's method with t, as in Olsson (2005), Journal of Statistics Education 13(1)
    logs = np.log(sites["mass"])
    variance = logs.groupby(sites["trt"]).var().mean()
    centre = logs[sites["trt"] == "A"].mean() + variance / 2
    margin = stats.t.ppf(0.975, 298) * np.sqrt(variance / 150 + variance**2 / (2 * 298))
    for model in ("log(mass) ~ trt", "log2(mass) ~ trt", {"formula": "mass ~ trt", "family": "lognormal"}):
        first = analysed(sites, model).means.iloc[0]
        expected = np.exp([centre, centre - margin, centre + margin])
        assert first[["estimate", "conf_low", "conf_high"]].tolist() == pytest.approx(expected, rel=5e-4)


@pytest.mark.parametrize(
    ("left", "forward", "back"),
    [
        ("sqrt(mass)", np.sqrt, lambda u: max(u, 0) ** 2),
        ("log(mass + 1)", np.log1p, np.expm1),
        ("qlogis(mass / 1000)", lambda y: np.log(y / (1000 - y)), lambda u: 1000 * expit(u)),
        ("I(mass / 10)", lambda y: y / 10, lambda u: 10 * u),
    ],
)
def test_a_mean_is_integrated_through_the_transform(sites, left, forward, back):
    groups = forward(sites["mass"]).groupby(sites["trt"])
    scatter = stats.norm(groups.mean()["A"], np.sqrt(groups.var().mean()))
    low, high = scatter.ppf([1e-15, 1 - 1e-15])
    found = analysed(sites, f"{left} ~ trt").means["estimate"].iloc[0]
    assert found == pytest.approx(scatter.expect(back, lb=low, ub=high), rel=1e-4)


@pytest.mark.parametrize(
    "model", ["sqrt(mass) ~ w", {"formula": "alive ~ w + (1 | site)", "family": "binomial"}]
)
def test_many_rows_are_predicted_as_few_are(sites, model, tmp_path):
    found = []
    for rows in (3, 3001):
        pd.DataFrame({"w": np.linspace(-9, 9, rows)}).to_csv(tmp_path / "new.csv", index=False)
        spec = {"models": {"m": model}, "predict": tmp_path / "new.csv", "validate": False}
        table = glmflow.analyse(spec, sites).predictions.query("model == 'm'")
        found.append(table.iloc[:: rows // 2][["estimate", "conf_low", "conf_high"]])
    np.testing.assert_allclose(*found, rtol=1e-4)


@pytest.mark.long
def test_a_transform_under_another_family(sites):
    result = analysed(sites, {"formula": "sqrt(mass) ~ trt", "family": "gamma", "link": "log"})
    # The second moment of a gamma
    expected = np.exp(2 * intercept(result)) * (1 + 1 / result.fit["shape"].iloc[0])
    assert result.means["estimate"].iloc[0] == pytest.approx(expected, rel=1e-5)


def test_a_precision_weight_narrows_a_row_s_scatter(sites, tmp_path):
    pd.DataFrame({"trt": "A", "w": [1, 4]}).to_csv(tmp_path / "new.csv", index=False)
    result = analysed(sites, {"formula": "log(mass) ~ trt", "weights": "w"}, predict=tmp_path / "new.csv")
    expected = np.exp(intercept(result) + result.fit["sigma"].iloc[0] ** 2 / np.array([2, 8]))
    assert result.predictions["estimate"].iloc[:2].tolist() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("model", "back"),
    [
        ("I(1 / mass) ~ trt", np.reciprocal),
        ({"formula": "I(mass + 30) ~ trt + (1 | site)", "family": "gamma"}, lambda eta: 1 / eta - 30),
        ({"formula": "log(mass) ~ trt", "method": "robust"}, np.exp),
        ({"formula": "sqrt(mass) ~ trt", "family": "student"}, np.square),
    ],
)
def test_with_no_finite_mean_the_typical_value_is_given_by_name(sites, model, back, tmp_path):
    result = analysed(sites, model, report={"detail": "all"})
    assert result.means["estimate"].iloc[0] == pytest.approx(back(intercept(result)))
    assert set(result.means["expectation"]) == {"typical"}
    assert re.search(
        "These are typical values, .*? since a finite mean is not assured", text_of(result, tmp_path)
    )


def test_the_key_gives_geometric_means(sites, tmp_path):
    result = analysed(sites, "log(mass) ~ trt", expectation="typical")
    expected = np.exp(np.log(sites["mass"]).groupby(sites["trt"]).mean())
    assert result.means["estimate"].tolist() == pytest.approx(expected.tolist())
    text = text_of(result, tmp_path)
    assert "the geometric mean of mass is" in text
    assert "They were typical values, with the transform merely undone" in text
