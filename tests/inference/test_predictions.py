import numpy as np
import pandas as pd
import pytest
from scipy import stats

import glmflow


@pytest.fixture
def predict(tmp_path):
    def predictions(spec, data, **new):
        pd.DataFrame(new).to_csv(tmp_path / "new.csv", index=False)
        return glmflow.analyse({**spec, "predict": tmp_path / "new.csv"}, data).predictions.set_index("model")

    return predictions


def test_linear_and_averaged_predictions_agree_with_r(predict, dataset):
    table = predict({"dredge": "y ~ X1 + X2 + X3 + X4"}, dataset("Cement"), X1=[5], X2=[40], X3=[10], X4=[30])
    # R: predict(lm(y ~ X1 + X2, MuMIn::Cement), new, interval = "confidence"), and "prediction"
    limits = table.loc["X1 + X2", ["conf_low", "conf_high", "pred_low", "pred_high"]]
    assert limits.tolist() == pytest.approx([84.64975123, 88.16804326, 80.76603713, 92.05175736])
    # R: predict(MuMIn::model.avg(d, fit = TRUE), new)
    assert table.loc["averaged", "estimate"] == pytest.approx(87.85419682)
    assert table.loc[
        "averaged", ["pred_low", "conf_low", "estimate", "conf_high", "pred_high"]
    ].is_monotonic_increasing


def test_limits_are_formed_on_the_link_scale(predict, dataset):
    spec = {"family": "poisson", "models": {"m": "breaks ~ wool + tension"}}
    table = predict(spec, dataset("warpbreaks"), wool=["B", "B"], tension=["M", None]).loc["m"]
    # R: p <- predict(glm(breaks ~ wool + tension, poisson, warpbreaks), new, se.fit = TRUE)
    #    exp(p$fit + 1.96 * p$se.fit)
    assert table.iloc[0][["estimate", "conf_low", "conf_high"]].tolist() == pytest.approx(
        [23.68055556, 21.30323894, 26.32316677]
    )
    assert table.iloc[1]["estimate":"pred_high"].isna().all()


@pytest.mark.parametrize(
    ("model", "oracle"),
    [
        ({"formula": "y ~ 1", "family": "poisson"}, stats.poisson(7.3)),
        ({"formula": "y ~ 1", "family": "negbin"}, stats.nbinom(3, 0.25)),
        ({"formula": "y ~ 1", "family": "gamma"}, stats.gamma(2)),
        ({"formula": "log(y) ~ 1"}, stats.lognorm(0.5)),
        ({"formula": "cbind(y, n - y) ~ 1", "family": "binomial"}, stats.binom(20, 0.35)),
    ],
)
def test_prediction_limits_are_the_family_s_quantiles_when_rows_are_many(predict, model, oracle):
    data = pd.DataFrame({"y": oracle.ppf((np.arange(4000) + 0.5) / 4000), "n": 20})
    table = predict({"models": {"m": model}, "validate": False}, data, y=[1], n=[20])
    expected = oracle.ppf([0.025, 0.975]) / (20 if "cbind" in model["formula"] else 1)
    np.testing.assert_allclose(table[["pred_low", "pred_high"]], [expected] * 2, rtol=5e-3)


def test_a_combination_that_was_never_sampled_has_no_prediction(predict, dataset):
    spec = {"family": "negbin", "models": {"m": "Days ~ Age * Lrn"}}
    table = predict(spec, dataset("quine"), Age=["F3", "F3"], Lrn=["AL", "SL"])
    assert table.loc["m", "estimate"].isna().tolist() == [False, True]


def test_new_rows_are_checked_before_fitting(predict, dataset):
    spec = {"models": {"m": "breaks ~ wool + tension"}}
    with pytest.raises(glmflow.GlmflowError, match=r"row 2: `wool` is .?C"):
        predict(spec, dataset("warpbreaks"), wool=["A", "C"], tension=["M", "M"])
    with pytest.raises(glmflow.GlmflowError, match="Add `tension`"):
        predict(spec, dataset("warpbreaks"), wool=["A"])


def test_a_group_that_lacks_a_level_skips_only_those_rows(predict, dataset):
    data = dataset("warpbreaks").query("wool == 'A' or tension != 'H'")
    table = predict({"by": "wool", "models": {"m": "breaks ~ tension"}}, data, tension=["H", "L"]).loc["m"]
    assert table[["group", "row"]].to_numpy().tolist() == [["A", 1], ["A", 2], ["B", 2]]
    assert table["estimate"].iloc[2] == pytest.approx(
        data.query("wool == 'B' and tension == 'L'")["breaks"].mean()
    )


def test_a_hopeless_candidate_does_not_widen_the_averaged_limits(predict, dataset):
    spec = {"models": {"log": "log(Volume) ~ log(Girth)", "inverse": "I(1 / Volume) ~ Girth"}}
    table = predict(spec, dataset("trees"), Girth=[19])
    assert np.isinf(table.loc["inverse", "pred_high"])
    assert table.loc["averaged", "pred_high"] == pytest.approx(table.loc["log", "pred_high"])


def test_a_bayesian_prediction_is_a_median_and_is_empty_where_it_cannot_be_estimated(predict):
    pytest.importorskip("nutpie")
    data = pd.DataFrame({"a": list("uuuuvv"), "b": list("ppqqpp"), "y": [3, 40, 9, 0.7, 20, 1.5]})
    spec = {"method": "bayes", "chains": 2, "draws": 400, "models": {"m": "log(y) ~ a * b"}}
    known, unknown = (row for _, row in predict(spec, data, a=["u", "v"], b=["p", "q"]).loc[["m"]].iterrows())
    # With 3 df for sigma, the posterior of exp(mu + sigma^2 / 2) has no mean.
    assert known["conf_low"] < known["estimate"] < known["conf_high"]
    assert known["estimate"] < 20 * data["y"].max()
    assert unknown["estimate":"pred_high"].isna().all()


@pytest.mark.parametrize(
    "model",
    [
        {"formula": "n ~ x + (1 | g)", "family": "poisson"},
        {"formula": "n ~ x", "family": "negbin", "hurdle": "~ x"},
        {"formula": "cbind(k, size - k) ~ x", "family": "binomial"},
        {"formula": "amount ~ x", "family": "gamma", "hurdle": "~ x"},
        {"formula": "k ~ x", "family": "gaussian", "link": "log"},
    ],
)
def test_many_rows_get_the_limits_that_each_gets_alone(predict, model):
    rng = np.random.default_rng(2)
    data = pd.DataFrame({"x": rng.uniform(-2, 2, 300), "g": np.arange(300) % 10, "size": 30})
    is_present = rng.random(300) < 1 / (1 + np.exp(-2 - 1.5 * data["x"]))
    amount = rng.gamma(5, np.exp(0.5 + 0.6 * data["x"] + data["g"] / 10)) * is_present
    data = data.assign(amount=amount, n=rng.poisson(amount), k=rng.binomial(30, 0.5 + data["x"] / 5))
    new = pd.DataFrame({"x": rng.uniform(-2, 2, 4000), "size": rng.choice([5, 40], 4000)})
    spec = {"models": {"m": model}, "validate": False}
    many, few = (predict(spec, data, **rows).loc["m", ["pred_low", "pred_high"]] for rows in (new, new[:400]))
    np.testing.assert_allclose(many[:400], few, rtol=2e-3, atol=1e-3 * few["pred_high"].min())
