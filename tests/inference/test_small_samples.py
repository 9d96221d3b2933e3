"""Where a design has an exact test, such as t on the sites' means, the general method must give it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

import glmflow

PAIR = {"null": "y ~ 1 + (1 | site)", "trt": "y ~ trt + (1 | site)"}


def sites(treatments="AAABBB", rows=10, seed=1):
    rng = np.random.default_rng(seed)
    site = np.repeat(np.arange(len(treatments)), rows)
    data = pd.DataFrame({"site": site, "trt": np.array(list(treatments))[site]})
    data["eta"] = rng.normal(size=len(treatments))[site] + (data["trt"] == "B")
    return data.assign(x=rng.normal(size=len(site)), z=rng.normal(size=len(site))), rng


def analysed(data, models=PAIR, **keys):
    return glmflow.analyse({"models": models, "report": {"detail": "all"}, "validate": False, **keys}, data)


def row(table, **cells):
    (found,) = table[(table[list(cells)] == pd.Series(cells)).all(axis=1)].itertuples()
    return found


def site_means(data, values):
    means = values.groupby([data["trt"], data["site"]]).mean()
    return [means[level] for level in means.index.levels[0]]


@pytest.mark.parametrize(("family", "transform"), [("gaussian", np.asarray), ("lognormal", np.exp)])
def test_every_table_gives_the_t_test_of_the_sites_means(family, transform):
    data, rng = sites()
    values = data["eta"] + rng.normal(size=60)
    exact = stats.ttest_ind(*site_means(data, values)[::-1])
    means = {"trt": {"vary": ["trt"], "contrasts": "pairwise"}}
    result = analysed(data.assign(y=transform(values)), family=family, means=means)
    slope = row(result.coefficients, model="trt", term="trtB")
    for found in (slope, row(result.terms), row(result.tests), row(result.contrasts, model="trt")):
        assert found.p_value == pytest.approx(exact.pvalue, rel=2e-3)
    assert [slope.profile_low, slope.profile_high] == pytest.approx(exact.confidence_interval(), rel=2e-3)


def test_large_counts_give_the_f_test_of_the_sites_log_means():
    data, rng = sites("AAABBBCCC")
    data["y"] = rng.poisson(np.exp(8 + data["eta"]))
    exact = stats.f_oneway(*site_means(data, np.log(data["y"])))
    result = analysed(data, family="poisson")
    for found in (row(result.terms), row(result.tests)):
        assert (found.f, found.df_denominator) == pytest.approx((exact.statistic, 6), rel=5e-3)


def draws(eta, rng):
    counts = rng.poisson(np.exp(3 + eta))
    return {
        "gamma": ({"family": "gamma", "link": "log"}, rng.gamma(5, np.exp(eta))),
        "student": ({"family": "student"}, eta + 0.3 * rng.standard_t(4, len(eta))),
        "beta": ({"family": "beta"}, rng.beta(30 * expit(eta), 30 * expit(-eta))),
        "ordinal": ({"family": "ordinal"}, np.digitize(2 * eta + rng.logistic(size=len(eta)), [-1, 1, 3])),
        "inflated": ({"family": "poisson", "zero_inflation": "~ 1"}, counts * (rng.random(len(eta)) < 0.7)),
        "hurdle": ({"family": "negbin", "hurdle": "~ 1"}, counts * (rng.random(len(eta)) < 0.7)),
    }


@pytest.mark.parametrize("kind", ["gamma", "student", "beta", "ordinal", "inflated", "hurdle"])
def test_in_any_family_sites_replicate_their_treatment_and_rows_a_covariate(kind):
    data, rng = sites("AAAABBBB", 20)
    keys, data["y"] = draws(data["eta"].to_numpy(), rng)[kind]
    models = {"m": {"formula": "y ~ trt + x + (1 | site)", **keys}}
    small, large = (
        analysed(data, models, inference=way).coefficients for way in ("small_sample", "asymptotic")
    )
    assert small["estimate"].tolist() == large["estimate"].tolist()
    assert np.isinf(large["df"]).all()
    treatment = row(small, term="trtB")
    assert treatment.df == pytest.approx(6, abs=0.7)
    assert treatment.std_error / row(large, term="trtB").std_error == pytest.approx(np.sqrt(8 / 6), abs=0.04)
    assert 70 < row(small, term="x").df <= 160


def test_a_treatment_with_only_zeros_is_tested_on_the_sites_df():
    data, rng = sites("AB" * 6, 8)
    data["y"] = rng.poisson(np.exp(1 + data["eta"] / 2)) * (data["trt"] == "A")
    result = analysed(data, family="poisson")
    for found in (row(result.terms), row(result.tests)):
        assert (found.test, found.df_denominator) == ("likelihood-ratio F", 10)
        assert found.p_value == pytest.approx(stats.f.sf(np.expm1(found.chisq / 12) * 10, 1, 10))


def test_a_dispersion_formula_gives_welchs_test():
    data, rng = sites("AAB", 4)
    data["y"] = rng.normal(data["trt"] == "B", np.where(data["trt"] == "B", 3, 1))
    exact = stats.ttest_ind(data["y"][:8], data["y"][8:], equal_var=False)
    result = analysed(data, {"m": {"formula": "y ~ trt", "dispersion": "~ trt"}})
    found = row(result.terms, part="mean")
    assert (found.df_denominator, found.p_value) == pytest.approx((exact.df, exact.pvalue), rel=2e-3)


def test_a_dispersion_of_independent_rows_costs_the_coefficients_df(dataset):
    models = {"m": {"formula": "Days ~ Eth + Sex", "family": "negbin"}}
    small, large = (
        analysed(dataset("quine"), models, inference=way) for way in ("small_sample", "asymptotic")
    )
    ratio = small.coefficients["std_error"] / large.coefficients["std_error"]
    assert ratio.tolist() == pytest.approx([np.sqrt(146 / 143)] * 3)
    assert small.coefficients["df"].tolist() == [143] * 3
    assert small.terms["f"].tolist() == pytest.approx(np.expm1(large.terms["chisq"] / 146) * 143)


def test_a_pair_that_is_spelt_differently_gets_the_terms_test():
    data, rng = sites("AABBCCABC")
    data["dose"] = data["trt"].map({"A": 1, "B": 2, "C": 3})
    data["y"] = data["eta"] + rng.normal(size=90)
    right = {"line": "dose", "levels": "trt", "curve": "dose + I(dose^2)"}
    result = analysed(data, {name: f"y ~ {terms} + (1 | site)" for name, terms in right.items()})
    expected = row(result.terms, model="curve").p_value
    assert result.tests["p_value"].tolist() == pytest.approx([expected] * 2, rel=1e-3)


@pytest.mark.parametrize("keeps_roots", [True, False])
@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_a_dredge_corrects_the_models_that_it_shows(family, keeps_roots, monkeypatch):
    if not keeps_roots:
        monkeypatch.setattr("glmflow.candidates.shards.ROOT_CELLS", 0)
    data, rng = sites("AAAABBBB")
    data["y"] = rng.poisson(np.exp(1 + data["eta"] / 2 + 0.6 * data["x"]))
    spec = {"family": family, "dredge": "y ~ trt + x + z + (1 | site)", "validate": False}
    dredged = glmflow.analyse(spec, data)
    best = dredged.ranking.iloc[0]
    named = analysed(data, {"m": best["formula"]}, family=family)
    columns = ["estimate", "std_error", "df"]
    for table, numbers in (("coefficients", columns), ("terms", ["f", "df_denominator"])):
        own = dredged.tables[table].query("model == @best.model")
        assert own[numbers].to_numpy() == pytest.approx(named.tables[table][numbers].to_numpy(), rel=5e-3)
    assert dredged.coefficients.query("model == 'trt + z'")["note"].tolist() == ["uncorrected"] * 3
    assert row(dredged.coefficients, model="trt + z", term="trtB").df <= 8.5


@pytest.mark.long
def test_power_finds_an_idle_treatment_as_seldom_as_it_should():
    data, rng = sites(rows=5)
    data["y"] = rng.poisson(np.exp(2 + data["eta"]))
    power = {"n": [30], "simulations": 400, "coefficients": {"trtB": 0}}
    spec = {"family": "poisson", "models": {"trt": PAIR["trt"]}, "validate": {"power": power}}
    assert 0.02 < row(glmflow.analyse(spec, data).power).power < 0.085  # chi-square gives about 0.15


def test_terms_of_many_rows_have_the_likelihood_ratios_of_whole_refits():
    import statsmodels.formula.api as smf

    data, rng = sites("ABC", 4000)
    data["y"] = rng.binomial(1, expit(2 * data["x"] + 0.2 * (data["trt"] == "B")))
    terms = ["trt", "x", "z"]
    result = analysed(data, {"m": "y ~ trt + x + z"}, family="binomial")

    def loglik(without):
        return smf.logit("y ~ " + " + ".join(t for t in terms if t != without), data).fit(disp=0).llf

    expected = [2 * (loglik(None) - loglik(term)) for term in terms]
    assert result.terms["chisq"].tolist() == pytest.approx(expected, rel=1e-6, abs=1e-5)


def test_the_oats_split_plot_has_the_f_and_df_of_its_error_strata():
    # R: summary(aov(Y ~ V * N + Error(B/V), MASS::oats))
    oats = pd.read_csv(Path(__file__).parents[1] / "datasets" / "oats.csv")
    anova = analysed(oats, {"split": "Y ~ V * N + (1 | B/V)"}, anova=2).anova
    np.testing.assert_allclose(anova["statistic"], [1.485340, 37.685647, 0.302824], rtol=2e-5)
    np.testing.assert_allclose(anova["df_denominator"], [10, 45, 45], rtol=5e-5)
