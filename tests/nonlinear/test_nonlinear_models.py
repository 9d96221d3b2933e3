"""Nonlinear means in whole analyses. Values from R are of `nls` and `nlme::gnls`, on datasets::Puromycin."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logsumexp
from scipy.stats import binom, norm, poisson

import glmflow
from glmflow.errors import GlmflowError

ENZYME = "rate ~ SSmicmen(conc, Vm, K)"
BY_STATE = {"formula": ENZYME, "parameters": {"Vm": "~ state"}}
ORANGE = "circumference ~ SSlogis(age, Asym, xmid, scal)"


def analyse(data, **spec):
    return glmflow.analyse({"validate": False, **spec}, data=data)


def estimates(result, model):
    return result.coefficients.query("model == @model")["estimate"].to_numpy()


@pytest.fixture(scope="module")
def dredged(dataset):
    return analyse(
        dataset("Puromycin"),
        models={"other": "rate ~ SSasymp(conc, Vm, R0, lrc)", "line": "rate ~ log(conc)"},
        dredge={"formula": ENZYME, "parameters": {"Vm": "~ state", "K": "~ state"}},
        means={"gap": {"vary": ["state"], "at": {"conc": [0.5]}, "contrasts": "pairwise"}},
    )


def test_a_dredge_tests_and_profiles_as_r_does(dredged):
    best = "conc + Vm(state)"
    assert len(dredged.ranking) == 6 and dredged.ranking["model"][0] == best
    test = dredged.tests.query("reduced == 'conc' and full == @best").iloc[0]
    term = dredged.terms.query("model == @best").iloc[0]
    assert [test["f"], term["f"]] == pytest.approx([44.94332438] * 2)  # anova(a, b)
    limits = dredged.coefficients.query("model == @best")[["profile_low", "profile_high"]].to_numpy()
    from_confint = [[196.3937945, 221.5089855], [-55.1992435, -28.9565768], [0.0459908, 0.0723427]]
    assert limits == pytest.approx(np.array(from_confint), rel=1e-4)
    assert dredged.contrasts["estimate"][0] == pytest.approx(42.025956 * 0.5 / (0.5 + 0.05797176), rel=1e-5)


def test_an_average_keeps_to_one_curve_and_no_test_crosses_curves(dredged):
    alike = dredged.ranking[dredged.ranking["model"].str.startswith("conc")]
    tops = [estimates(dredged, model)[0] for model in alike["model"]]
    averaged = dredged.averaged.query("kind == 'full' and part == 'Vm' and term == '(Intercept)'")
    assert averaged["estimate"].item() == pytest.approx(np.average(tops, weights=alike["weight"]))
    assert set(dredged.averaged["part"]) == {"Vm", "K"}
    assert not {"other", "line"} & {*dredged.tests["reduced"], *dredged.tests["full"]}


def test_a_lognormal_and_a_dispersion_formula_reach_rs_likelihoods(dataset):
    models = {
        "logged": {"formula": ENZYME, "family": "lognormal"},
        "spread": {"formula": ENZYME, "dispersion": "~ state"},
    }
    result = analyse(dataset("Puromycin"), models=models, standardise="sd")
    loglik = result.ranking.set_index("model")["loglik"]
    assert [loglik["logged"], loglik["spread"]] == pytest.approx([-98.81970273, -97.39604776], abs=1e-5)
    assert estimates(result, "logged") == pytest.approx([177.9294744, 0.04542871], rel=1e-4)


def test_sums_by_cell_give_the_fit_of_the_short_table(dataset):
    short = dataset("Puromycin")
    long = analyse(pd.concat([short] * 200, ignore_index=True), models={"m": BY_STATE})
    assert estimates(long, "m") == pytest.approx([208.630018, -42.025956, 0.05797176], rel=1e-5)
    std_errors = np.array([5.803992868, 6.272141833, 0.005910175767]) * np.sqrt(20 / (4600 - 3))
    assert long.coefficients["std_error"].to_numpy() == pytest.approx(std_errors, rel=1e-4)


def test_a_curve_that_never_levels_off_has_its_limits_likelihood_and_no_estimate():
    x = np.linspace(0, 10, 30)
    data = pd.DataFrame({"x": x, "y": np.exp(0.3 * x) + 0.01 * np.exp(0.6 * x) + np.sin(7 * x) / 3})
    models = {
        "logistic": "y ~ SSlogis(x, Asym, xmid, scal)",
        "exponential": {"formula": "y ~ a * exp(b * x)", "parameters": {"a": "~ 1", "b": "~ 1"}},
        "levelling": "y ~ SSasymp(x, Asym, R0, lrc)",
        "line": "y ~ x",
    }
    result = analyse(data, models=models)
    ranking = result.ranking.set_index("model")
    for curve, limit in (("logistic", "exponential"), ("levelling", "line")):
        assert ranking["loglik"][curve] == pytest.approx(ranking["loglik"][limit], abs=1e-3)
        assert ranking["status"][curve] == "singular" and "do not determine `Asym`" in ranking["note"][curve]
        assert np.isnan(estimates(result, curve)[0])


def test_a_background_rate_of_zero_is_found_at_the_edge():
    dose, dead = np.array([0, 1, 2, 4, 8, 16.0]), np.array([0, 3, 14, 37, 45, 52])
    hill = "top * dose^h / (half^h + dose^h)"
    models = {
        "none": {"formula": f"~ {hill}", "parameters": dict.fromkeys(["top", "h", "half"], "~ 1")},
        "some": {"formula": f"~ c + {hill}", "parameters": dict.fromkeys(["top", "h", "half", "c"], "~ 1")},
    }
    data = pd.DataFrame({"dose": dose, "dead": dead})
    result = analyse(data, family="binomial", response="cbind(dead, 60 - dead)", models=models)
    top, h, half = estimates(result, "none")
    loglik = binom.logpmf(dead, 60, top * dose**h / (half**h + dose**h)).sum()
    assert result.ranking["loglik"].tolist() == pytest.approx([loglik, loglik], abs=1e-5)
    assert "edge of the response's range" in result.ranking["note"][1]


@pytest.mark.parametrize("effects", ["", " + (1 | g)"])
@pytest.mark.parametrize("seed", range(3))
def test_a_level_of_zeros_leaves_the_other_levels_their_errors(seed, effects):
    """It says nothing of the others, so their errors are those of a fit without it."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"x": rng.uniform(0.2, 10, 90), "f": list("abc") * 30, "g": np.arange(90) // 9})
    data["y"] = rng.poisson(data["f"].map({"a": 8, "b": 0, "c": 5}) * data["x"] / (2 + data["x"]))
    model = {"formula": "y ~ SSmicmen(x, top, half)", "parameters": {"top": f"~ f{effects}"}}
    whole = analyse(data, family="poisson", models={"m": model})
    rest = analyse(data[data["f"] != "b"], family="poisson", models={"m": model})
    assert "edge of the response's range" in whole.ranking["note"][0]
    top, zeros, *others = whole.coefficients["std_error"]
    assert [top, *others] == pytest.approx(rest.coefficients["std_error"].tolist(), rel=0.1)
    assert zeros == pytest.approx(top, rel=0.1)
    assert not whole.terms["f"][0] > 1e4
    # A sure zero has a likelihood of 1, and any variance would give some groups a negative mean.
    common = analyse(
        data[data["f"] != "b"], family="poisson", models={"m": model | {"parameters": {"top": "~ f"}}}
    )
    assert whole.ranking["loglik"][0] == pytest.approx(common.ranking["loglik"][0], abs=0.05)


def test_a_count_where_the_mean_must_be_zero_leaves_the_curve_unranked():
    data = pd.DataFrame({"x": np.arange(10.0), "y": [2, 4, 8, 9, 12, 11, 14, 12, 15, 13]})
    result = analyse(data, family="poisson", models={"curve": "y ~ SSmicmen(x, Vm, K)", "line": "y ~ x"})
    assert result.ranking["status"].tolist() == ["ok", "failed"]
    assert "must be 0 though its response is not" in result.ranking["note"][1]


def test_two_random_effects_on_counts_have_the_likelihood_and_mean_of_a_fine_grid(tmp_path):
    rng = np.random.default_rng(3)
    x, individual = np.tile(np.arange(1.0, 9), 10), np.repeat(np.arange(10), 8)
    y = rng.poisson(rng.normal(60, 10, 10)[individual] * expit(x - rng.normal(4, 0.7, 10)[individual]))
    (tmp_path / "new.csv").write_text("x\n3\n")
    model = {"formula": "y ~ SSlogis(x, A, m, s)", "parameters": dict.fromkeys("Am", "~ 1 + (1 | id)")}
    data = pd.DataFrame({"x": x, "y": y, "id": individual})
    result = analyse(data, family="poisson", models={"m": model}, predict=str(tmp_path / "new.csv"))
    (top, middle, scale), sds = estimates(result, "m"), result.random["estimate"].to_numpy()
    u, v = (own.reshape(-1, 1) for own in np.meshgrid(*[np.linspace(-4.5, 4.5, 91)] * 2))
    log_weights = (norm.logpdf(u) + norm.logpdf(v))[:, 0] + 2 * np.log(0.1)
    means = np.maximum(top + sds[0] * u, 0) * expit((x[:8] - middle - sds[1] * v) / scale)
    levels = poisson.logpmf(y.reshape(10, 1, 8), means).sum(axis=2)
    assert result.ranking["loglik"][0] == pytest.approx(
        logsumexp(levels + log_weights, axis=1).sum(), abs=0.005
    )
    predicted = result.predictions.iloc[0]
    assert predicted["estimate"] == pytest.approx(np.exp(log_weights) @ means[:, 2], rel=1e-3)
    below, through = (
        poisson.cdf(predicted[end], means[:, 2]) @ np.exp(log_weights) for end in ("pred_low", "pred_high")
    )
    assert 0.01 < below < 0.05 and 0.96 < through < 0.995


@pytest.mark.long
def test_individuals_are_predicted_validated_and_written_out(dataset, tmp_path):
    orange = dataset("Orange")
    orange.to_csv(tmp_path / "new.csv", index=False)
    result = analyse(
        orange,
        models={"m": {"formula": ORANGE, "parameters": {"Asym": ["~ 1", "~ 1 + (1 | Tree)"]}}},
        predict={"path": str(tmp_path / "new.csv"), "groups": "known"},
        validate={"cross_validation": {"folds": 3}, "bootstrap": 3, "subsamples": 3},
    )
    best = result.ranking["model"][0]
    asym, xmid, scal = estimates(result, best)
    own = result.group_effects.set_index("level")["estimate"][orange["Tree"].astype(str)].to_numpy()
    curves = (asym + own) * expit((orange["age"] - xmid) / scal)
    assert result.predictions.query("model == @best")["estimate"].to_numpy() == pytest.approx(
        curves, rel=1e-5
    )
    assert result.tests["test"].tolist() == ["boundary"]
    assert result.validation["elpd_diff"][1] < -20
    result.save(tmp_path / "out")
    assert "<mfrac>" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "Levenberg–Marquardt" in (tmp_path / "out" / "methods.md").read_text(encoding="utf-8")


def test_a_parameter_that_varies_unmodelled_fails_its_check(dataset):
    model = {"formula": ORANGE, "parameters": {"scal": "~ 1 + (1 | Tree)"}}
    found = (
        analyse(dataset("Orange"), models={"m": model}).checks.query("check == 'random_parameters'").iloc[0]
    )
    assert found["verdict"] == "fail" and "Asym: ~ 1 + (1 | Tree)" in found["mend"]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"formula": "rate ~ a * conc^b", "parameters": {"a": "~ 1"}}, "neither a column nor a parameter"),
        ({"parameters": {"Vmax": "~ state"}}, "which the formula does not have"),
        ({"formula": "rate ~ conc", "parameters": {"a": "~ 1"}}, "which the formula does not have"),
        ({"start": {"conc": 1}}, "which is no parameter"),
        ({"formula": "rate ~ SSmicmen(conc, Vm)"}, "takes a predictor and 2 parameters"),
        ({"formula": "rate ~ SSmicmen(conc, sigma, K)"}, "already names a part"),
        ({"formula": "rate ~ SSmicmen(conc, conc, K)"}, "both the predictor"),
        ({"formula": f"{ENZYME} + state"}, "not one column of numbers"),
        ({"formula": f"{ENZYME} + (1 | state)"}, "holds no random effect"),
        ({"formula": "rate ~ pmin(a, conc)", "parameters": {"a": "~ 1"}}, "must change smoothly"),
        ({"parameters": {"Vm": "~ s(conc)"}}, "no smooths or offsets"),
        ({"parameters": {"Vm": "~ (conc | state)"}}, "one random intercept"),
        ({"parameters": {"Vm": "~ ar1(conc | state)"}}, "one random intercept"),
        ({"parameters": {"Vm": "~ (1 | state)", "K": "~ (1 | conc)"}}, "only one factor"),
        ({"link": "log"}, "takes no `link`"),
        ({"family": "ordinal"}, "only compares rows"),
        ({"method": "bayes"}, "no default prior"),
        ({"method": "robust"}, "needs a model matrix"),
        ({"correlation": "ar1(conc | state)"}, "takes no nonlinear one"),
    ],
)
def test_what_cannot_be_fitted_is_refused(dataset, keys, cause):
    with pytest.raises(GlmflowError, match=cause):
        analyse(dataset("Puromycin"), models={"m": {"formula": ENZYME, **keys}})


def test_a_search_by_steps_is_refused(dataset):
    with pytest.raises(GlmflowError, match="every subset must be fitted"):
        analyse(dataset("Puromycin"), dredge={**BY_STATE, "search": "stepwise"})


def test_a_step_over_a_pole_does_not_lose_the_highest_maximum():
    x = [0.31, 1.02, 1.21, 0.02, 1.46, 0.28, 1.23, 0.76, 1.29, 0.11, 0.95, 1.33, 0.32, 0.68, 0.51, 0.89, 1.98]
    y = [1.97, 9.59, 4.63, 1.97, 4.6, 0.87, 5.44, 3.84, 2.91, 3.61, 15.08, 6.33, 1.9, 6.07, 2.95, 1.62, 8.69]
    data = pd.DataFrame({"x": x, "y": y})
    result = analyse(data, family="gamma", models={"m": "y ~ SSmicmen(x, Vm, K)"})
    # Given K, the gamma's estimate of Vm is the mean ratio, and the best K has the least sum of log means.
    halves = np.geomspace(1e-4, 100, 20_000)
    shapes = np.array(x) / (halves[:, None] + x)
    means = shapes * np.mean(y / shapes, axis=1, keepdims=True)
    assert result.coefficients["estimate"][1] == pytest.approx(
        halves[np.log(means).sum(axis=1).argmin()], rel=1e-2
    )


def test_a_hurdle_with_a_slope_leaves_the_curve_of_the_other_rows():
    rng = np.random.default_rng(2)
    data = pd.DataFrame({"x": rng.uniform(0, 2, 60), "g": np.arange(60) % 6})
    data["y"] = rng.gamma(9, np.exp(data["x"]) * (5 + data["g"]) / 9) * (rng.random(60) < 0.7)
    model = {"formula": "y ~ a * exp(b * x)", "family": "gamma", "parameters": {"a": "~ (1 | g)", "b": "~ 1"}}
    whole = analyse(data, models={"m": model | {"hurdle": "~ x"}}).ranking["loglik"][0]
    amounts = analyse(data.query("y > 0"), models={"m": model}).ranking["loglik"][0]
    zeros = analyse(data, family="binomial", models={"m": "y == 0 ~ x"}).ranking["loglik"][0]
    assert whole == pytest.approx(amounts + zeros, abs=1e-3)
