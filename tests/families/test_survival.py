"""Censored responses and Cox's model. Values marked R are those of survival 3, on `survival::veteran`."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.duration.hazard_regression import PHReg

import glmflow
from glmflow import stages
from glmflow.engine.fit import fit
from glmflow.engine.partial_likelihood import at_estimates
from glmflow.engine.problem import Batch
from glmflow.families.kaplan_meier import censoring_limits
from glmflow.spec.load import load_spec

BY_MONTH = "Surv(month, status) ~ karno + celltype + strata(trt)"


@pytest.fixture(scope="module")
def veteran(dataset):
    frame = dataset("veteran")
    return frame.assign(month=np.ceil(frame["time"] / 30), w=1 + frame["age"] % 3 / 2)


def analyse(frame, formula, family="cox", model=(), **keys):
    models = {"m": {"formula": formula, "family": family, **dict(model)}}
    return glmflow.analyse({"models": models, "validate": False, **keys}, frame)


@pytest.fixture(scope="module")
def by_month(veteran, tmp_path_factory):
    new = tmp_path_factory.mktemp("cox") / "new.csv"
    new.write_text("karno,celltype\n30,adeno\n80,large\n")
    means = {"cells": {"vary": ["celltype"], "contrasts": "control"}}
    return analyse(veteran, BY_MONTH, predict=str(new), means=means)


@pytest.fixture(scope="module")
def problem(veteran):
    spec = load_spec({"family": "cox", "models": {"m": BY_MONTH}})
    return stages.plan(spec, stages.read_inputs(spec, veteran)).cases[0].comparison.blocks[0].problem


def test_many_small_strata_agree_with_statsmodels():
    rng = np.random.default_rng(1)
    x, z = rng.normal(size=(2, 300))
    times = np.ceil(5 * rng.exponential(np.exp(-x)))
    frame = pd.DataFrame({"t": times, "seen": rng.random(300) < 0.7, "x": x, "z": z + 2000})
    frame["nest"] = rng.integers(70, size=300)
    result = analyse(frame, "Surv(t, seen) ~ x + z + strata(nest)")
    oracle = PHReg(times, np.c_[x, z], frame["seen"], strata=frame["nest"], ties="efron").fit()
    assert result.ranking["loglik"].item() == pytest.approx(oracle.llf, abs=1e-7)
    np.testing.assert_allclose(
        result.coefficients[["estimate", "std_error"]].T, [oracle.params, oracle.bse], 1e-5
    )


def test_a_large_batch_gives_what_its_members_give_alone():
    rng = np.random.default_rng(5)
    frame = pd.DataFrame(rng.normal(size=(400, 3)), columns=list("abc")).assign(seen=rng.random(400) < 0.8)
    frame["t"] = rng.exponential(np.exp(frame["a"] / 2))
    spec = {"family": "cox", "dredge": "Surv(t, seen) ~ a + b + c", "validate": False}
    result = glmflow.analyse(spec, frame)  # whose search takes time in periods
    oracle = PHReg(frame["t"], frame[["a", "c"]], frame["seen"]).fit()
    assert result.ranking.query("model == 'a + c'")["loglik"].item() == pytest.approx(oracle.llf, abs=1e-7)
    found = result.coefficients.query("model == 'a + c'")[["estimate", "std_error"]]
    np.testing.assert_allclose(found.T, [oracle.params, oracle.bse], 1e-5)


def test_weights_and_an_offset_agree_with_coxph(veteran):
    result = analyse(veteran, "Surv(month, status) ~ karno + offset(age / 100)", model={"weights": "w"})
    found = [result.ranking["loglik"].item(), *result.coefficients[["estimate", "std_error"]].iloc[0]]
    assert found == pytest.approx([-792.1852845, -0.03058984757, 0.004159267987], rel=1e-6)  # R


def test_proportional_hazards_agree_with_cox_zph(by_month):
    found = by_month.checks.query("check == 'proportional_hazards'").set_index("term")
    np.testing.assert_allclose(found["statistic"], [15.80906161, 17.51417023], rtol=1e-6)  # R
    np.testing.assert_allclose(found["p_value"], [7.006614008e-05, 5.539065832e-04], rtol=1e-5)
    assert found["mend"]["celltype"] == "formula: Surv(month, status) ~ karno + strata(trt, celltype)"


def test_predictions_are_hazards_relative_to_the_average_row(by_month):
    own = by_month.predictions.query("model == 'm'")
    # R: the model matrix of the new rows, less the data's column means, with `coef` and `vcov`.
    np.testing.assert_allclose(own["estimate"], [3.863709866, 0.426331850], rtol=1e-6)
    np.testing.assert_allclose(own["std_error"] / own["estimate"], [0.2452893660, 0.1978869234], rtol=1e-5)
    assert set(by_month.contrasts["ratio_of"]) == {"hazards"}
    np.testing.assert_allclose(by_month.contrasts["estimate"], by_month.coefficients["estimate"][1:])


def test_a_row_drawn_twice_is_two_tied_rows(problem):
    copies = np.random.default_rng(2).poisson(1, (3, len(problem.y)))
    masks = np.tile(np.arange(problem.size) > 0, (3, 1))
    together = fit(problem, Batch(masks, weights=copies.astype(float)))
    for member, own in enumerate(copies):
        alone = fit(problem.take(np.repeat(np.arange(len(own)), own)), Batch(masks[:1]))
        assert together.loglik[member] == pytest.approx(alone.loglik[0], abs=1e-7)
        np.testing.assert_allclose(together.variances[member], alone.variances[0], rtol=1e-5)


def test_the_rows_share_out_the_partial_likelihood(problem):
    fits = fit(problem, Batch(np.arange(problem.size)[None] > 0))
    partial, risks = at_estimates(problem, fits.coefficients)
    assert partial.row_terms(risks).sum() == pytest.approx(fits.loglik[0])
    martingale = 1 - partial.expected_events(risks)[:3, 0]
    np.testing.assert_allclose(martingale, [0.67919678742, -0.44120670454, -0.06087113648], rtol=1e-6)  # R


def test_cross_validation_charges_for_idle_terms_as_aic_does():
    rng = np.random.default_rng(3)
    frame = pd.DataFrame(rng.normal(size=(150, 6)), columns=list("abcdef")).assign(
        t=rng.exponential(size=150)
    )
    result = analyse(frame, "Surv(t) ~ .", validate={"cross_validation": {"folds": "loo"}})
    assert result.ranking["loglik"].item() - result.validation["elpd"].item() == pytest.approx(6, abs=1.5)


def test_the_curves_agree_with_survfit(veteran):
    curves = analyse(veteran, "Surv(time, status) ~ celltype").summary.details["survival_curves"]
    large = curves[curves["line"] == 1]
    at = large.iloc[np.searchsorted(large["x"], [100, 200], "right") - 1]
    np.testing.assert_allclose(at["observed"], [0.7037037037, 0.3292181070])  # R
    np.testing.assert_allclose(at["fitted"], [0.5638126322, 0.3115296748], rtol=1e-6)


def test_each_choice_of_strata_is_a_set_and_so_is_a_distribution(veteran):
    formulas = ["~ karno", "~ karno + strata(trt)", '~ age + strata(relevel(trt, "2"))']
    models = {"m": {"formula": formulas, "family": "cox"}, "w": {"formula": "~ karno", "family": "weibull"}}
    ranking = glmflow.analyse({"response": "Surv(time, status)", "models": models}, veteran).ranking
    assert ranking[["set", "sample_size"]].values.tolist() == [[1, 128], [2, 128], [2, 128], [3, 137]]


def test_a_level_with_no_event_has_no_finite_hazard_ratio(veteran):
    frame = veteran.assign(status=veteran["status"] * (veteran["celltype"] != "large"))
    result = analyse(frame, "Surv(time, status) ~ karno + celltype")
    assert result.ranking["status"].item() == "separated"
    assert result.coefficients.query("note == 'infinite'")["term"].tolist() == ["celltypelarge"]


def test_a_dispersion_formula_is_survreg_s_strata(veteran):
    result = analyse(veteran, "Surv(time, status) ~ karno", "weibull", {"dispersion": "~ 0 + factor(trt)"})
    assert result.ranking["loglik"].item() == pytest.approx(-726.0040758, abs=1e-6)  # R
    expected = [2.623247875, 0.03532023686, -0.03846140606, -0.005795422787]
    np.testing.assert_allclose(result.coefficients["estimate"], expected, rtol=1e-5)


@pytest.mark.parametrize("side", [1, -1])
def test_rows_that_were_seen_get_limits_like_the_true_ones(side):
    values, limits = np.random.default_rng(4).normal([[0], [0.3]], 1, (2, 5000))
    is_seen = values < limits
    given = side * censoring_limits(side * np.minimum(values, limits), is_seen, side)
    assert ((given > values) == is_seen).all()
    np.testing.assert_allclose(np.quantile(given, [0.2, 0.5, 0.8]), [-0.54, 0.3, 1.14], atol=0.06)


@pytest.mark.parametrize(
    ("formula", "model", "said"),
    [
        ("time ~ karno", {}, "`Surv(time, event)`"),
        ('Surv(time, status, type = "left") ~ karno', {}, "censored on the right"),
        ("Surv(time, status + 1) ~ karno", {}, "is 2, but `Surv` needs 1"),
        ("Surv(time, status == 7) ~ karno", {}, "every value"),
        ("Surv(age, time, status) ~ karno", {}, "late entry"),
        ("Surv(time, status) ~ karno + (1 | celltype)", {}, "random effects, such as `(1 | celltype)`"),
        ("Surv(time, status) ~ trt:karno + strata(trt)", {}, "`trt` makes the strata"),
        ('Surv(time, status) ~ I(celltype == "large") + strata(celltype)', {}, "makes the strata"),
        ("Surv(time, status) ~ trt + strata(factor(trt))", {}, "never varies within a stratum"),
        ("Surv(time, status) ~ time", {}, "`time` is in the response"),
        ("Surv(time, status) ~ karno", {"family": "poisson"}, "takes no censored response"),
        ("Surv(time, status) ~ strata(trt)", {"family": "weibull"}, "`dispersion: ~ group`"),
        (
            "Surv(time, status) ~ 1",
            {"family": "weibull", "dispersion": "~ log(time)"},
            "depends on the response",
        ),
        ("Surv(time, status) ~ 1", {"family": "gaussian", "correlation": "ar1(age)"}, "has no residual"),
        ("status ~ 1", {"family": "ordbeta"}, "has no values between 0 and 1"),
        ("Surv(time, status) ~ 1", {"family": "lognormal", "hurdle": "~ 1"}, "the response is censored"),
        ("Surv(time, status) ~ 1", {"family": "gaussian", "method": "robust"}, "takes no censored response"),
    ],
)
def test_what_cannot_be_fitted_is_refused(veteran, formula, model, said):
    with pytest.raises(glmflow.GlmflowError) as refused:
        analyse(veteran, formula, model=model)
    assert said in " ".join(str(refused.value).split())
