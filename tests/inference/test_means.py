import numpy as np
import pandas as pd
import pytest

import glmflow
from glmflow.errors import GlmflowError
from glmflow.inference.means.largest_t import tukey

PAIRS = {"contrasts": "pairwise"}


def means_of(formula, rows, request, family="gaussian", **spec):
    return glmflow.analyse(
        {"family": family, "models": {"m": formula}, "means": {"a": request}, **spec}, rows
    )


@pytest.mark.parametrize(
    ("t", "means", "df", "p", "critical"),
    [  # R: ptukey(t * sqrt(2), means, df, lower.tail = FALSE); qtukey(0.95, means, df) / sqrt(2)
        (3.5, 3, 10, 0.014424637, 2.7412951),
        (2, 5, 2, 0.47590872, 7.6941096),
        (4, 30, 50, 0.046593759, 3.9736236),
        (5, 10, np.inf, 2.5247422e-05, 3.1636838),
    ],
)
def test_tukeys_adjustment_matches_the_studentised_range(t, means, df, p, critical):
    df = np.array([df], float)
    assert tukey(means).p_value(np.array([t]), df) == pytest.approx(p, rel=5e-5)
    assert tukey(means).critical_value(0.95, df) == pytest.approx(critical, rel=5e-5)


def test_ratios_are_adjusted_within_each_level(dataset):
    # R: confint(pairs(emmeans(glm.nb(Days ~ Eth * Age + Sex, quine), "Age", by = "Eth", type = "response")))
    request = {"vary": "Age", "within": "Eth", **PAIRS}
    result = means_of("Days ~ Eth * Age + Sex", dataset("quine"), request, "negbin", inference="asymptotic")
    table = result.contrasts
    row = table.set_index(["Eth", "contrast"]).loc[("N", "F1 - F3"), ["ratio", "ratio_low", "ratio_high"]]
    assert len(table) == 12
    assert row.tolist() == pytest.approx([0.37575528, 0.18159329, 0.7775179], rel=2e-5)


def test_a_mean_over_an_empty_cell_is_empty_and_leaves_the_family(dataset):
    # R: pairs(emmeans(lm(log(Days + 1) ~ Age * Lrn + Eth, quine), "Age"))
    request = {"vary": "Age", **PAIRS}
    result = means_of("log(Days + 1) ~ Age * Lrn + Eth", dataset("quine"), request, expectation="typical")
    expected = np.expm1([2.4003113, 2.2050168, 2.5371328, np.nan])
    assert result.means["estimate"].tolist() == pytest.approx(expected, nan_ok=True)
    assert result.contrasts["p_value"].dropna().tolist() == pytest.approx([0.7365, 0.8627, 0.3037], abs=1e-4)


def test_a_number_used_as_a_factor_varies_over_its_levels(dataset):
    # R: emmeans(glm(time ~ factor(poison) + treat, Gamma, poisons), "poison", type = "response")
    result = means_of(
        "time ~ factor(poison) + treat", dataset("poisons"), {"vary": "poison", **PAIRS}, "gamma"
    )
    assert result.means["estimate"].tolist() == pytest.approx([0.5504156, 0.49644064, 0.26911814])
    assert result.means["conf_high"].tolist() == pytest.approx([0.62330299, 0.56167208, 0.30550232])
    assert result.contrasts["contrast"][0] == "poison1 - poison2"


def test_a_number_with_two_values_is_averaged_like_a_factor(dataset):
    # R: emmeans(lm(Volume ~ Girth + tall, trees), "Girth", at = list(Girth = 10))
    trees = dataset("trees").assign(tall=lambda d: (d["Height"] > 79) * 1)
    means = means_of("Volume ~ Girth + tall", trees, {"at": {"Girth": 10}}).means
    assert means[["estimate", "std_error"]].iloc[0].tolist() == pytest.approx([15.23646, 1.1942062])


@pytest.mark.parametrize("formula", ["Volume ~ Girth + square", "Volume ~ centred + square"])
def test_derived_columns_follow_the_column_that_is_set(dataset, formula):
    trees, derive = dataset("trees"), {"square": "Girth^2", "centred": "Girth - mean(Girth)"}
    means = means_of(formula, trees, {"at": {"Girth": [10, 20]}}, data={"derive": derive}).means
    expected = np.polyval(np.polyfit(trees["Girth"], trees["Volume"], 2), [10, 20])
    assert means["estimate"].tolist() == pytest.approx(expected)


def test_a_ratio_after_log10_is_a_power_of_ten(dataset):
    data = dataset("warpbreaks")
    ratio = means_of("log10(breaks) ~ wool", data, {"vary": "wool", **PAIRS}).contrasts["ratio"].item()
    geometric = np.exp(np.log(data["breaks"]).groupby(data["wool"]).mean())
    assert ratio == pytest.approx(geometric["A"] / geometric["B"])


def test_a_hurdle_models_means_include_its_zeros(dataset):
    # Saturated in both parts, it reproduces each group's plain average.
    data = dataset("bioChemists")
    models = {"m": {"formula": "art ~ fem", "family": "poisson", "hurdle": "~ fem"}}
    result = glmflow.analyse({"models": models, "means": {"a": {"vary": "fem", **PAIRS}}}, data)
    men, women = data.groupby("fem")["art"].mean()
    assert result.means["estimate"].tolist() == pytest.approx([men, women], rel=1e-6)
    assert result.contrasts["ratio"].item() == pytest.approx(men / women, rel=1e-6)


def test_a_model_without_the_variable_is_skipped_but_is_averaged(dataset):
    quine = dataset("quine")
    spec = {"models": {"both": "Days ~ Eth + Sex", "eth": "Days ~ Eth"}, "means": {"a": {"vary": "Sex"}}}
    result = glmflow.analyse(spec, quine)
    # R: emmeans(lm(Days ~ Eth + Sex, quine), "Sex")
    both, flat = np.array([15.451618, 18.229233]), quine.groupby("Eth")["Days"].mean().mean()
    weight = result.ranking.set_index("model")["weight"]["both"]
    assert result.means["model"].tolist() == ["both", "both", "averaged", "averaged"]
    assert result.means["estimate"].tolist() == pytest.approx([*both, *(weight * both + (1 - weight) * flat)])


def test_a_grid_of_many_factors_is_never_built():
    rng = np.random.default_rng(1)
    data = pd.DataFrame({f"f{k}": rng.choice(list("abcdefgh"), 400) for k in range(14)})
    result = means_of("y ~ .", data.assign(y=rng.normal(size=400)), {"vary": "f0"})
    estimates = result.coefficients.set_index("term")["estimate"]
    others = estimates[~estimates.index.str.match(r"f0[a-h]|\(")].sum() / 8
    assert result.means["estimate"][0] == pytest.approx(estimates["(Intercept)"] + others)


def test_dates_are_set_as_dates_and_a_clashing_name_is_backticked():
    data = pd.DataFrame(
        {"name": pd.date_range("2020-01-01", periods=8).astype(str), "y": [0, 1, 2, 3, 5, 4, 6, 7]}
    )
    means = means_of("y ~ name", data, {"at": {"name": "2020-01-03"}}).means
    assert means["`name`"].item() == "2020-01-03"
    assert means["estimate"].item() == pytest.approx(np.polyval(np.polyfit(range(8), data["y"], 1), 2))


def test_a_level_that_one_group_lacks_is_empty_there(dataset):
    result = means_of("Days ~ Age", dataset("quine"), {"at": {"Age": ["F0", "F3"]}}, by="Lrn")
    assert result.means["estimate"].isna().tolist() == [False, False, False, True]


@pytest.mark.parametrize(
    ("request_", "words"),
    [
        ({"vary": "typ"}, "Write `type`"),
        ({"vary": "period"}, "no model has `period`"),
        ({"at": {"type": "b"}}, "Write `B`"),
        ({"at": {"service": "many"}}, "holds numbers"),
        ({"at": {"service": [5, 0]}}, "sets `service` to 0"),
        ({"at": {"year": 61}}, "`factor\\(year\\)` has no value"),
        ({"at": {"service": 5}, **PAIRS}, "only one mean"),
    ],
)
def test_a_request_that_cannot_be_met_is_refused(dataset, request_, words):
    ships = dataset("ships").query("service > 0")
    with pytest.raises(GlmflowError, match=words):
        means_of("incidents ~ type + factor(year) + offset(log(service))", ships, request_, "poisson")


@pytest.mark.parametrize("formula", ["y ~ site / plot", "y ~ site + plot"])
def test_a_nested_factor_is_averaged_within_its_own_level(formula):
    # By hand: the plots' means are 2 and 6 in one site, and 10, 20 and 60 in the other.
    data = pd.DataFrame({"site": list("aaaaabbbbbb"), "plot": list("pppqqrrsstt")})
    data["y"] = [1, 2, 3, 5, 7, 9, 11, 19, 21, 59, 61]
    assert means_of(formula, data, {"vary": "site"}).means["estimate"].tolist() == pytest.approx([4, 30])
    plots = means_of(formula, data, {"at": {"plot": ["t", "q"]}}).means
    assert plots["estimate"].tolist() == pytest.approx([60, 6])
