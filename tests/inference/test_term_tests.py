import numpy as np
import pandas as pd
import pytest

import glmflow


def detailed(formula, data, **model):
    spec = {"models": {"m": {"formula": formula, **model}}, "report": {"detail": "m"}}
    return glmflow.analyse({**spec, "reml": False, "inference": "asymptotic"}, data)


def limits(result, term):
    table = result.coefficients
    return table.loc[
        (table["term"] == term) & (table["part"] == "mean"), ["profile_low", "profile_high"]
    ].iloc[0]


def test_negbin_tests_estimate_theta_again_and_profiles_hold_it(dataset):
    # R: m <- MASS::glm.nb(Days ~ Eth * Age + Sex, quine); MASS::dropterm(m, test = "Chisq"); confint(m)
    result = detailed("Days ~ Eth * Age + Sex", dataset("quine"), family="negbin")
    assert result.terms["term"].tolist() == ["Sex", "Eth:Age"]
    assert result.terms["chisq"].tolist() == pytest.approx([0.40903, 11.42398], abs=1e-4)
    assert limits(result, "EthN:AgeF1").tolist() == pytest.approx([-1.86499, -0.13806], abs=1e-4)


def test_a_quasi_family_gets_f_tests_and_scaled_profiles(dataset):
    # R: m <- glm(Days ~ Eth + Sex, quasipoisson, quine); drop1(m, test = "F"); confint(m)
    result = detailed("Days ~ Eth + Sex", dataset("quine"), family="quasipoisson")
    assert result.terms["f"].tolist() == pytest.approx([13.89046, 1.28762], rel=1e-5)
    assert result.terms["chisq"].isna().all()
    assert limits(result, "EthN").tolist() == pytest.approx([-0.875984, -0.244207], abs=1e-4)


def test_a_gamma_profile_holds_pearsons_dispersion(dataset):
    # R: confint(glm(time ~ factor(poison) + treat, Gamma, poisons))
    result = detailed("time ~ factor(poison) + treat", dataset("poisons"), family="gamma")
    assert limits(result, "treatB").tolist() == pytest.approx([-2.067646, -1.123685], abs=1e-4)


def test_an_aliased_column_costs_its_term_a_degree_of_freedom(dataset):
    # R: drop1(lm(log(Days + 1) ~ Age * Lrn + Eth, quine), test = "F")
    terms = detailed("log(Days + 1) ~ Age * Lrn + Eth", dataset("quine")).terms
    assert terms["df"].tolist() == [1, 2]
    assert terms["p_value"].tolist() == pytest.approx([0.00014429, 0.51198001], rel=1e-4)


def test_a_term_that_another_can_replace_has_no_test(dataset):
    # R's drop1 gives both 0 df.
    terms = detailed("Volume ~ Girth + I(2 * Girth) + Height", dataset("trees")).terms
    assert terms["df"].tolist() == [0, 0, 1]
    assert terms["p_value"].isna().tolist() == [True, True, False]


def test_zero_inflated_and_mixed_models_are_profiled_in_full(dataset):
    # R: confint(glmmTMB(Days ~ Eth + Sex, zi = ~1, family = nbinom2, quine), method = "uniroot")
    inflated = detailed("Days ~ Eth + Sex", dataset("quine"), family="negbin", zero_inflation="~ 1")
    assert limits(inflated, "EthN").tolist() == pytest.approx([-0.865675, -0.238994], abs=1e-4)
    # R: m <- lmer(Reaction ~ Days + (Days | Subject), sleepstudy, REML = FALSE); confint(m); drop1(m)
    mixed = detailed("Reaction ~ Days + (Days | Subject)", dataset("sleepstudy"))
    assert limits(mixed, "Days").tolist() == pytest.approx([7.358653, 13.575919], abs=1e-3)
    assert mixed.terms["chisq"].item() == pytest.approx(23.5365, abs=1e-3)


def test_a_separated_estimate_has_one_limit():
    # R: uniroot on the deviance, with the intercept found by optimize, against qchisq(0.95, 1)
    result = detailed("y ~ x", pd.DataFrame({"x": range(1, 11), "y": [0] * 5 + [1] * 5}), family="binomial")
    low, high = limits(result, "x")
    assert low == pytest.approx(0.825361, abs=1e-4)
    assert np.isnan(high)


@pytest.mark.parametrize(("rare", "profiled"), [(0.5, False), (0.002, True)])
def test_large_data_keep_their_likelihood_ratios_and_lack_profiles_only_where_wald_agrees(rare, profiled):
    rng = np.random.default_rng(1)
    data = pd.DataFrame({"x": rng.normal(size=5000), "f": rng.random(5000) < rare})
    data["y"] = rng.poisson(np.exp(0.2 * data["x"]))
    spec = {"family": "poisson", "models": {"m": "y ~ x + f"}}
    usual = glmflow.analyse(spec, data)
    assert set(usual.terms["test"]) == {"chi-square"}
    assert ("profile_low" in usual.coefficients) == profiled
    named = glmflow.analyse({**spec, "report": {"detail": "m"}}, data).coefficients
    gap = ((named["profile_low"] - named["conf_low"]).abs() / named["std_error"]).max()
    assert (gap > 0.1) == profiled


def test_r_squared_allows_for_an_offset_and_for_no_intercept(dataset):
    # R: summary(lm(log(Volume) ~ log(Girth) + offset(log(Height)), trees))
    # R: summary(lm(Volume ~ 0 + Girth, trees))
    offset = detailed("log(Volume) ~ log(Girth) + offset(log(Height))", dataset("trees")).fit
    assert offset["r2"].item() == pytest.approx(0.97229797)
    origin = detailed("Volume ~ 0 + Girth", dataset("trees")).fit
    assert origin[["r2", "r2_adjusted"]].iloc[0].tolist() == pytest.approx([0.92558088, 0.92310024])


def test_grouped_trials_discriminate_as_their_single_outcomes_do():
    # By hand: of the 16 pairs of a success and a failure, 9 are in order and 6 are tied.
    grouped = pd.DataFrame({"x": ["a", "b"], "yes": [1, 3], "no": [3, 1]})
    single = pd.DataFrame({"x": list("aaaabbbb"), "y": [1, 0, 0, 0, 1, 1, 1, 0]})
    for formula, data in (("cbind(yes, no) ~ x", pd.concat([grouped] * 3)), ("y ~ x", single)):
        fit = detailed(formula, data, family="binomial").fit
        assert fit[["auc", "r2_tjur"]].iloc[0].tolist() == pytest.approx([12 / 16, 0.25])


def test_a_mixed_model_with_few_rows_for_each_parameter_is_profiled_only_by_name():
    rng = np.random.default_rng(1)
    data = pd.DataFrame(rng.normal(size=(18, 4)), columns=["y", "a", "b", "c"]).assign(g=np.arange(18) % 3)
    data["y"] += data["g"]
    formula = "y ~ a + b + c + (1 | g)"
    spec = {"models": {"m": formula}, "reml": False, "inference": "asymptotic"}
    assert "profile_low" in glmflow.analyse(spec, data).coefficients
    assert "profile_low" not in glmflow.analyse(spec, data[:17]).coefficients
    assert limits(detailed(formula, data[:17]), "a").notna().all()


def test_a_mixed_model_of_modest_data_is_profiled_unasked(dataset):
    spec = {"family": "negbin", "models": {"m": "count ~ spp + mined + (1 | site)"}}
    table = glmflow.analyse(spec, dataset("Salamanders")).coefficients
    assert ((table["profile_low"] < table["estimate"]) & (table["estimate"] < table["profile_high"])).all()
