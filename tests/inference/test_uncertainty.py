import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats

import glmflow

# The coefficients are (Intercept), woolB, tensionL and tensionM, in statsmodels too.
WARP = "breaks ~ wool + tension"
WEIGHTS = np.array([[0, 0, 1, -1], [0, 1, 0.5, 0.5]])
FAMILIES = {
    "gaussian": sm.families.Gaussian(),
    "poisson": sm.families.Poisson(),
    "gamma": sm.families.Gamma(sm.families.links.Log()),
}


def fitted(rows, formula, **settings):
    return glmflow.analyse({"models": {"m": {"formula": formula, **settings}}}, rows)._studies[0].model(0)


def padded(weights, model):
    """With zeros for the coefficients outside the mean."""
    return np.pad(weights, ((0, 0), (0, model.problem.size - weights.shape[1])))


@pytest.fixture(scope="module", params=FAMILIES)
def pair(request, dataset):
    rows, name = dataset("warpbreaks"), request.param
    link = "identity" if name == "gaussian" else "log"
    theirs = smf.glm(WARP, rows, family=FAMILIES[name]).fit(use_t=name != "poisson", tol=1e-12)
    return fitted(rows, WARP, family=name, link=link), theirs


def test_linear_combinations_agree_with_statsmodels(pair):
    model, theirs = pair
    expected = theirs.t_test(WEIGHTS)
    tests = model.uncertainty.linear(padded(WEIGHTS, model)).tests(0.9)
    np.testing.assert_allclose(tests.estimate, expected.effect, rtol=1e-5)
    np.testing.assert_allclose(tests.std_error, expected.sd, rtol=1e-5)
    np.testing.assert_allclose(tests.p_value, expected.pvalue, rtol=1e-4)
    np.testing.assert_allclose(np.c_[tests.conf_low, tests.conf_high], expected.conf_int(0.1), rtol=1e-4)
    np.testing.assert_array_equal(tests.df, 50 if theirs.use_t else np.inf)


def test_joint_tests_agree_with_statsmodels(pair):
    model, theirs = pair
    expected = theirs.wald_test(WEIGHTS, scalar=True)
    test = model.uncertainty.joint_test(padded(WEIGHTS, model))
    assert (test.f if theirs.use_t else test.chisq) == pytest.approx(expected.statistic, rel=1e-5)
    assert test.p_value == pytest.approx(expected.pvalue, rel=1e-4)


def test_draws_have_the_covariance_of_the_fit(pair):
    model, theirs = pair
    draws = model.uncertainty.draw(np.random.default_rng(1), 100_000)[:, :4]
    errors = theirs.bse.to_numpy()
    np.testing.assert_allclose((draws.mean(axis=0) - theirs.params) / errors, 0, atol=0.02)
    np.testing.assert_allclose(
        (np.cov(draws.T) - theirs.cov_params()) / np.outer(errors, errors), 0, atol=0.02
    )


def test_the_nearest_null_of_a_linear_model_is_the_smaller_fit(dataset):
    rows = dataset("warpbreaks")
    model = fitted(rows, WARP)
    smaller = smf.ols("breaks ~ wool", rows).fit().params
    nearest = model.uncertainty.nearest_null(padded(np.eye(4)[2:], model))
    np.testing.assert_allclose(nearest[:4], [*smaller, 0, 0], atol=1e-8)


def test_a_combination_in_a_balanced_mixed_model_has_the_t_test_of_the_groups(dataset):
    rows = dataset("sleepstudy")
    model = fitted(rows, "Reaction ~ Days + (Days | Subject)", reml=True)
    at_day_5 = [np.polyval(np.polyfit(own.Days, own.Reaction, 1), 5) for _, own in rows.groupby("Subject")]
    expected = stats.ttest_1samp(at_day_5, 0)
    tests = model.uncertainty.linear(padded(np.array([[1.0, 5.0]]), model)).tests(0.95)
    assert tests.statistic[0] == pytest.approx(expected.statistic, rel=1e-4)
    assert tests.df[0] == pytest.approx(expected.df, rel=1e-3)


def test_an_infinite_coefficient_has_no_wald_test(dataset):
    rows = dataset("warpbreaks")
    model = fitted(rows.assign(breaks=rows.breaks * (rows.tension != "M")), WARP, family="poisson")
    tests = model.uncertainty.linear(np.eye(4)).tests(0.95)
    assert np.isnan(tests.p_value).tolist() == [False, False, False, True]
    assert np.isnan(model.uncertainty.joint_test(np.eye(4)[2:]).p_value)


@pytest.mark.long
def test_a_posterior_gives_limits_near_least_squares_and_no_p_values(dataset):
    rows = dataset("warpbreaks")
    model = fitted(rows, WARP, method="bayes", chains=2, draws=1000, warmup=200)
    expected = smf.ols(WARP, rows).fit().t_test(WEIGHTS)
    weights = padded(WEIGHTS, model)
    tests = model.uncertainty.linear(weights).tests(0.9)
    gaps = np.c_[tests.conf_low, tests.conf_high] - expected.conf_int(0.1)
    np.testing.assert_allclose(gaps / expected.sd[:, None], 0, atol=0.3)
    draws = model.uncertainty.draw(np.random.default_rng(1), 5000) @ weights.T
    np.testing.assert_allclose(draws.std(axis=0), expected.sd, rtol=0.12)
    assert np.isnan([*tests.p_value, model.uncertainty.joint_test(weights).p_value]).all()
