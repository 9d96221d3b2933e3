import numpy as np
import pandas as pd
import pytest

import glmflow


def ranking(data, models, **spec):
    return glmflow.analyse({"models": models, **spec}, data).ranking.set_index("model")


def test_criteria_agree_with_mumin(dataset):
    # R: MuMIn::AICc, BIC and logLik of lm(Volume ~ Girth, trees) and lm(Volume ~ Girth + Height, trees)
    table = ranking(dataset("trees"), {"girth": "Volume ~ Girth", "both": "Volume ~ Girth + Height"})
    assert table["AICc"].to_dict() == pytest.approx({"both": 178.448434526, "girth": 182.533609937})
    assert table.loc["both", ["BIC", "loglik", "df"]].tolist() == pytest.approx(
        [182.645921805, -84.454986494, 4]
    )
    assert table["weight"].iloc[0] == pytest.approx(1 / (1 + np.exp((178.448434526 - 182.533609937) / 2)))


def test_all_candidates_use_the_same_rows(dataset):
    trees = dataset("trees").assign(unused=np.nan, w=lambda d: (d.index != 7) * 1.0)
    trees.loc[:2, "Height"] = np.nan
    models = {"girth": "Volume ~ Girth", "height": {"formula": "Volume ~ Height", "weights": "w"}}
    table = ranking(trees, models)
    assert table["n"].tolist() == [27, 27]
    assert table.loc["girth", "loglik"] == ranking(trees.drop([0, 1, 2, 7]), models).loc["girth", "loglik"]


def test_a_logged_response_ranks_on_the_scale_of_the_data(dataset):
    models = {"raw": "Volume ~ Girth", "log": "log(Volume) ~ Girth", "log10": "log10(Volume) ~ Girth"}
    table = ranking(
        dataset("trees"), models | {"family": {"formula": "Volume ~ Girth", "family": "lognormal"}}
    )
    # R: logLik(lm(log(Volume) ~ Girth, trees)) - sum(log(trees$Volume))
    assert table["loglik"].drop("raw").tolist() == pytest.approx([-81.50131612] * 3)
    assert set(table["set"]) == {1}


def test_gaussian_weights_are_precisions(dataset):
    # R: logLik(lm(dist ~ speed, cars, weights = 1 / speed))
    table = ranking(dataset("cars"), {"m": "dist ~ speed"}, weights="1000 / speed")
    assert table["loglik"].item() == pytest.approx(-203.3971585)


def test_a_proportion_with_trials_is_the_two_column_response(dataset):
    models = {
        "columns": "cbind(Menarche, Total - Menarche) ~ Age",
        "share": {"formula": "round(Menarche / Total, 4) ~ Age", "weights": "Total"},
    }
    table = ranking(dataset("menarche"), models, family="binomial", link="probit")
    # R: logLik(glm(cbind(Menarche, Total - Menarche) ~ Age, binomial("probit"), MASS::menarche))
    assert table["loglik"].tolist() == pytest.approx([-53.4696176] * 2)


def test_the_gamma_shape_is_its_maximum_likelihood_value(dataset):
    # R: k <- MASS::gamma.shape(g <- glm(time ~ treat, Gamma, boot::poisons))$alpha
    #    sum(dgamma(g$y, k, k / fitted(g), log = TRUE))
    result = glmflow.analyse({"family": "gamma", "models": {"m": "time ~ treat"}}, dataset("poisons"))
    assert result.fit["shape"].item() == pytest.approx(6.56137407)
    assert result.ranking["loglik"].item() == pytest.approx(16.90092412)


def test_the_last_aliased_column_of_each_model_is_dropped(dataset):
    trees = dataset("trees").assign(Sum=lambda d: d.Girth + d.Height)
    models = {"a": "Volume ~ Girth + Height + Sum", "b": "Volume ~ Sum + Height + Girth"}
    result = glmflow.analyse({"models": models}, trees)
    assert result.ranking["df"].tolist() == [4, 4]
    assert result.coefficients.query("note == 'aliased'")["term"].tolist() == ["Sum", "Girth"]
    assert "`Sum`" in result.ranking["note"][0]


def test_an_infinite_theta_gives_the_poisson_likelihood():
    models = {"m": {"formula": "y ~ 1", "family": ["poisson", "negbin"]}}
    table = ranking(pd.DataFrame({"y": [3, 4, 5, 4] * 10}), models)
    assert table["loglik"].iloc[1] == pytest.approx(table["loglik"].iloc[0], abs=1e-8)
    assert table[["df", "status"]].to_numpy().tolist() == [[1, "ok"], [2, "singular"]]


def test_unlike_likelihoods_form_separate_sets(dataset):
    models = {
        "normal": "count ~ spray",
        "poisson": {"formula": "count ~ spray", "family": "poisson"},
        "shifted": "log(count + 1) ~ spray",
        "tiny": "log(count + 1e-8) ~ spray",
        "doubled": {"formula": "count ~ spray", "family": "poisson", "weights": "2"},
        "quasi": {"formula": "count ~ spray", "family": "quasipoisson"},
    }
    table = ranking(dataset("InsectSprays"), models).loc[list(models)]
    assert table["set"].tolist() == [1, 2, 1, 3, 4, 2]
    assert table.groupby("set")["weight"].sum().tolist() == pytest.approx([1] * 4)
    assert table.loc["quasi", ["rank", "loglik", "AIC", "weight"]].isna().all()


@pytest.mark.parametrize(
    ("spec", "c_hat", "qaicc", "std_error", "p_value"),
    [
        # R: g <- glm(breaks ~ wool * tension, poisson, warpbreaks); MuMIn::QAICc(g, chat = c_hat);
        # woolB of summary(update(g, family = quasipoisson)), and of summary(g, dispersion = 2.5)
        ({"family": "quasipoisson"}, 3.763881329, 137.843819972, 0.155578524, 0.005104563),
        ({"family": "poisson", "rank": {"c_hat": 2.5}}, 2.5, 199.222466185, 0.126794718, 0.000316617),
        ({"family": "quasipoisson", "rank": {"c_hat": 2.5}}, 2.5, 199.222466185, 0.126794718, 0.000316617),
    ],
)
def test_overdispersed_counts_rank_by_qaicc(dataset, spec, c_hat, qaicc, std_error, p_value):
    warpbreaks = dataset("warpbreaks")
    models = {"null": "breaks ~ 1", "full": "breaks ~ wool * tension"}
    result = glmflow.analyse(
        {"data": {"factors": {"tension": ["L", "M", "H"]}}, "models": models, **spec}, warpbreaks
    )
    assert result.ranking.loc[0, ["c_hat", "QAICc", "df"]].tolist() == pytest.approx([c_hat, qaicc, 7])
    assert result.coefficients.loc[1, ["std_error", "p_value"]].tolist() == pytest.approx(
        [std_error, p_value], rel=1e-4
    )


def test_failures_are_listed_and_the_run_goes_on():
    data = pd.DataFrame(
        {"y": [1.0, 3, 2, 5, 4], "a": [1, 2, 3, 4, 6], "b": [2, 1, 2, 1, 5], "twice": [2, 6, 4, 10, 8]}
    )
    table = ranking(data, {"big": "y ~ a + b", "exact": "y ~ twice", "small": "y ~ a"})
    assert table["status"].to_dict() == {"small": "ok", "big": "too_few_rows", "exact": "failed"}
    assert table["weight"].isna().tolist() == table["note"].notna().tolist() == [False, True, True]


def test_a_passenger_names_the_best_model_inside_it(dataset):
    trees = dataset("trees").assign(noise=np.random.default_rng(1).normal(size=31))
    models = {"null": "~ 1", "girth": "~ Girth", "noisy": "~ I(2 * Girth) + noise", "other": "~ noise"}
    table = ranking(trees, models, response="Volume")
    assert table["extends"].dropna().to_dict() == {"noisy": "girth", "other": "null"}


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({"family": "quasipoisson", "rank": "BIC"}, "no BIC"),
        ({"family": "poisson", "rank": {"criterion": "AICc", "c_hat": 2}}, "no part in AICc"),
        ({"rank": "QAICc"}, "own variance"),
    ],
)
def test_a_criterion_that_does_not_apply_is_refused(dataset, spec, words):
    with pytest.raises(glmflow.GlmflowError, match=words):
        ranking(dataset("warpbreaks"), {"m": "breaks ~ wool"}, **spec)
