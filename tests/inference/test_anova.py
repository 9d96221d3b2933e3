import numpy as np
import pandas as pd
import pytest

import glmflow
from glmflow.errors import GlmflowError


def anova_of(model, rows, kind=2, **spec):
    result = glmflow.analyse({"models": {"m": model}, "anova": kind, "validate": False, **spec}, rows)
    return result.anova.set_index(["part", "term"]), result


@pytest.mark.parametrize("kind", [2, 3])
@pytest.mark.parametrize(
    "model",
    [
        {"formula": "Days ~ Eth * Sex + Lrn", "family": "negbin", "dispersion": "~ Eth"},
        {"formula": "Days ~ Eth * Sex + Lrn", "family": "poisson", "hurdle": "~ Eth + Sex"},
        {"formula": "Days ~ Eth * Sex + Lrn", "method": "robust"},
    ],
)
def test_a_term_that_lies_in_no_other_has_the_p_value_of_terms(dataset, model, kind):
    anova, result = anova_of(model, dataset("quine"), kind)
    terms = result.terms.set_index(["part", "term"])
    assert anova["p_value"].notna().all()
    assert anova["p_value"][terms.index].tolist() == pytest.approx(terms["p_value"].tolist(), rel=1e-4)


def test_type_2_of_a_quasi_family_divides_by_the_whole_models_dispersion(dataset):
    # R: car::Anova(glm(Days ~ Eth * Age + Sex, quasipoisson, quine), test = "F")
    anova, _ = anova_of({"formula": "Days ~ Eth * Age + Sex", "family": "quasipoisson"}, dataset("quine"))
    assert anova["statistic"].tolist() == pytest.approx([13.62208, 3.631733, 0.50847, 4.152103], rel=1e-4)


def test_type_3_does_not_depend_on_the_baseline(dataset):
    model = {"formula": "Days ~ Eth * Age", "family": "poisson", "zero_inflation": "~ Eth * Sex"}
    first, _ = anova_of(model, dataset("quine"), 3)
    levels = {"Eth": ["N", "A"], "Age": ["F2", "F0", "F3", "F1"], "Sex": ["M", "F"]}
    second, _ = anova_of(model, dataset("quine"), 3, data={"factors": levels})
    assert first["statistic"].tolist() == pytest.approx(second["statistic"].tolist(), abs=1e-3)


def test_an_empty_cell_leaves_type_2_and_is_named_under_type_3(dataset):
    # R: car::Anova(lm(log(Days + 1) ~ Age * Lrn + Eth, quine)); no slow learner is in F3
    second, _ = anova_of("log(Days + 1) ~ Age * Lrn + Eth", dataset("quine"))
    assert second["df"].tolist() == [3, 1, 1, 2]
    assert second["statistic"].tolist() == pytest.approx([1.789916, 0.6112979, 15.28617, 0.672728], rel=1e-5)
    third, _ = anova_of("log(Days + 1) ~ Age * Lrn + Eth", dataset("quine"), 3)
    assert third["p_value"].isna().tolist() == [True, True, False, False]
    assert "every combination" in third["note"].iloc[0]


def test_a_factor_that_a_finer_one_stands_in_for_has_no_test():
    data = pd.DataFrame({"site": list("aaaaabbbbbb"), "plot": list("pppqqrrsstt")})
    data["y"] = [1, 2, 3, 5, 7, 9, 11, 19, 21, 59, 61]
    anova, _ = anova_of("y ~ site + plot", data)
    # By hand: within plots the squares sum to 10 on 6 df, and within sites to 2829.2.
    assert anova["df"].tolist() == [0, 3]
    assert anova["statistic"].tolist() == pytest.approx([np.nan, 2819.2 / 3 / (10 / 6)], nan_ok=True)


def test_type_2_of_x_beside_its_square_does_not_depend_on_where_zero_lies(dataset):
    cars = dataset("cars")
    first, second = (
        anova_of("dist ~ speed + I(speed^2)", cars.assign(speed=cars["speed"] + k))[0] for k in (0, 90)
    )
    assert first["statistic"].tolist() == pytest.approx(second["statistic"].tolist())


def test_a_smooth_has_the_test_of_its_own_table(dataset):
    anova, result = anova_of("Gas ~ Insul + s(Temp)", dataset("whiteside"))
    assert anova["p_value"].tolist() == pytest.approx(
        [result.terms["p_value"].item(), result.smooths["p_value"].item()]
    )


@pytest.mark.long
def test_a_posteriors_contour_probability_is_near_the_p_value_under_weak_priors(dataset):
    rows = dataset("warpbreaks")
    plain, _ = anova_of("breaks ~ wool * tension", rows)
    bayes, _ = anova_of({"formula": "breaks ~ wool * tension", "method": "bayes"}, rows)
    assert bayes["p_value"].isna().all()
    assert bayes["p_contour"].tolist() == pytest.approx(plain["p_value"].tolist(), abs=0.02)


def test_only_types_2_and_3_are_taken(dataset):
    with pytest.raises(GlmflowError, match="must be 2 or 3"):
        anova_of("dist ~ speed", dataset("cars"), 1)


def test_under_standardise_type_3_has_a_covariate_at_its_mean(dataset):
    rows = dataset("whiteside")
    scaled, _ = anova_of("Gas ~ Insul * Temp", rows, 3, standardise="sd")
    centred, _ = anova_of("Gas ~ Insul * Temp", rows.assign(Temp=rows["Temp"] - rows["Temp"].mean()), 3)
    assert scaled["statistic"].tolist() == pytest.approx(centred["statistic"].tolist())
