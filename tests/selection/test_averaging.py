import numpy as np
import pytest

import glmflow

DREDGE = {"dredge": "y ~ X1 + X2 + X3 + X4"}


def test_averages_agree_with_mumin(dataset):
    # R: d <- MuMIn::dredge(lm(y ~ X1 + X2 + X3 + X4, MuMIn::Cement))
    #    summary(MuMIn::model.avg(d)); MuMIn::sw(d)
    result = glmflow.analyse(DREDGE, dataset("Cement"))
    table = result.averaged.set_index(["term", "kind"])[["estimate", "std_error"]]
    np.testing.assert_allclose(
        table.loc["X4"], [[-0.15824749215, 0.2816396460], [-0.4977608947, 0.2837323755]]
    )
    assert result.importance["sum_of_weights"].tolist() == pytest.approx(
        [0.9923802766, 0.8107768379, 0.3179186911, 0.2082572782]
    )


@pytest.mark.parametrize(
    ("rule", "count"), [({"delta": 3.15}, 2), ({"cum_weight": 0.7}, 3), ({"nested": "drop"}, 10)]
)
def test_a_rule_chooses_the_candidates(dataset, rule, count):
    result = glmflow.analyse({**DREDGE, "average": rule}, dataset("Cement"))
    assert result.summary.details["averaging"]["averaged"].item() == count


@pytest.mark.parametrize(
    "other",
    [
        {"formula": "~ wt + am", "link": "log"},
        "log(mpg) ~ wt + am",
        "~ 0 + wt + am",
        "~ wt + am + offset(qsec / 9)",
    ],
)
def test_coefficients_of_another_meaning_are_not_averaged(dataset, other):
    spec = {"response": "mpg", "models": {"best": "~ wt * hp", "other": other}}
    result = glmflow.analyse(spec, dataset("mtcars"))
    assert result.ranking["model"][0] == "best"
    assert "am" not in set(result.averaged["term"])
    assert ("am" in set(result.importance["term"])) == (other == "~ 0 + wt + am")


def test_collinear_and_uncentred_predictors_are_named(dataset):
    cautions = glmflow.analyse({"dredge": "mpg ~ wt * qsec + disp"}, dataset("mtcars")).summary.details[
        "averaging_cautions"
    ]
    assert set(zip(cautions["kind"], cautions["term"], strict=True)) == {
        ("collinear", "wt"),
        ("uncentred", "wt"),
        ("uncentred", "qsec"),
    }
    assert cautions["value"][0] == pytest.approx(dataset("mtcars")[["wt", "disp"]].corr().iloc[0, 1])
