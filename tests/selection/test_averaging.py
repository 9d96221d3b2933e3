import numpy as np
import pandas as pd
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
    assert "am" in set(result.importance["term"])


def full_averages(models, rows, **keys):
    result = glmflow.analyse({"response": "y", "models": models, "validate": False, **keys}, rows)
    weights = result.ranking.set_index("model")["weight"]
    own = result.coefficients.set_index(["model", "part", "term"])["estimate"].sort_index()
    return result.averaged.query("kind == 'full'").set_index(["part", "term"]), weights, own


@pytest.fixture(scope="module")
def sloping():
    rng = np.random.default_rng(4)
    x, z = rng.uniform(1, 5, size=(2, 80))
    return pd.DataFrame({"x": x, "z": z, "y": np.exp(0.5 * x + 0.05 * z + rng.normal(0, 0.3, 80))})


@pytest.mark.parametrize("curve", ["s(x)", "poly(x, 2)"])
def test_a_slope_and_a_curve_in_its_place_have_no_average(sloping, curve):
    table, weights, _ = full_averages({"line": "log(y) ~ x + z", "curve": f"log(y) ~ {curve} + z"}, sloping)
    assert weights.min() > 0.01
    of_x = table.drop([("mean", "(Intercept)"), ("mean", "z")])
    assert of_x["estimate"].isna().all()
    assert set(of_x["note"]) == {"replaced"}
    assert table.loc[("mean", "z"), "estimate"] > 0


def test_a_curve_of_little_weight_is_left_out_and_not_counted_as_zero(sloping):
    table, weights, own = full_averages({"line": "log(y) ~ x", "curve": "log(y) ~ poly(x, 8)"}, sloping)
    assert 1e-4 < weights["curve"] < 0.01
    assert table.loc[("mean", "x"), "estimate"] == pytest.approx(own["line", "mean", "x"], rel=1e-9)


def test_a_lognormal_is_averaged_with_a_log_link_but_dispersion_only_within_a_family(sloping):
    models = {
        "plain": {"formula": "~ x", "family": "gamma", "link": "log"},
        "varying": {"formula": "~ x", "family": "gamma", "link": "log", "dispersion": "~ z"},
        "logged": {"formula": "~ x", "family": "lognormal"},
    }
    table, weights, own = full_averages(models, sloping)
    assert table.loc[("mean", "x"), "estimate"] == pytest.approx((weights * own[:, "mean", "x"]).sum())
    share = weights["varying"] / (1 - weights["logged"])
    assert table.loc[("dispersion", "z"), "estimate"] == pytest.approx(
        share * own["varying", "dispersion", "z"]
    )


def test_a_predictor_of_the_zero_part_alone_has_its_sum_of_weights():
    rng = np.random.default_rng(1)
    x = rng.normal(size=200)
    rows = pd.DataFrame({"x": x, "y": (1 + rng.poisson(3, 200)) * (x + rng.logistic(size=200) > 0)})
    models = {name: {"formula": "y ~ 1", "hurdle": f"~ {name}"} for name in ("1", "x")}
    result = glmflow.analyse({"family": "poisson", "models": models, "validate": False}, rows)
    assert result.importance[["part", "term"]].to_numpy().tolist() == [["zero", "x"]]
    assert result.variables["sum_of_weights"].item() == pytest.approx(result.ranking["weight"][0])
    assert "(zero)" in result._repr_html_()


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
