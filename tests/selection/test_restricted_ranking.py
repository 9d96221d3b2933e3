"""Ranking by the restricted likelihood, and variances that are known."""

import numpy as np
import pandas as pd
import pytest

import glmflow
from glmflow.errors import GlmflowError

KNOWN = "~ 0 + offset(log(se))"


@pytest.fixture(scope="module")
def plots():
    rng = np.random.default_rng(3)
    site = np.repeat(np.arange(8), 5)
    data = pd.DataFrame({"site": site, "x": rng.normal(1000, 20, 40), "se": rng.uniform(0.5, 2, 40)})
    return data.assign(y=20 + rng.normal(size=8)[site] + rng.normal(size=40))


def by_reml(data, **keys):
    return glmflow.analyse({"rank": {"likelihood": "reml"}, "validate": False, **keys}, data)


def restricted_loglik(y, x, covariance):
    """Harville (1974), Biometrika 61, 383-385, without the determinant of X'X, as in nlme."""
    weighted = np.linalg.solve(covariance, x)
    information = x.T @ weighted
    residuals = y - x @ np.linalg.solve(information, weighted.T @ y)
    deviance = np.linalg.slogdet(covariance)[1] + np.linalg.slogdet(information)[1]
    deviance += residuals @ np.linalg.solve(covariance, residuals) + (len(y) - x.shape[1]) * np.log(2 * np.pi)
    return -deviance / 2


def test_the_ranking_and_its_tests_take_the_restricted_likelihood(plots):
    models = {"plain": "y ~ x", "sites": "y ~ x + (1 | site)"}
    result = by_reml(plots, models=models, validate={"subsamples": 5})
    loglik = result.ranking.set_index("model")["loglik"]
    sigma = result.tables["fit"].set_index("model")["sigma"]
    same_site = plots["site"].to_numpy()[:, None] == plots["site"].to_numpy()
    between = {"plain": 0, "sites": result.tables["random"]["estimate"][0] ** 2 * same_site}
    for name in models:
        covariance = sigma[name] ** 2 * np.eye(40) + between[name]
        expected = restricted_loglik(plots["y"].to_numpy(), np.c_[np.ones(40), plots["x"]], covariance)
        assert loglik[name] == pytest.approx(expected, abs=1e-5)
    assert result.tables["tests"]["chisq"][0] == pytest.approx(2 * (loglik["sites"] - loglik["plain"]))


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"models": {"a": "y ~ x", "b": "y ~ 0 + x"}}, "differ"),
        ({"models": {"a": "y ~ x", "b": "y ~ x + offset(se)"}}, "differ"),
        ({"dredge": "y ~ x"}, "differ"),
        ({"models": {"a": "y ~ x", "b": "log(y) ~ x"}}, "different scales"),
        ({"models": {"a": "y ~ x", "b": {"formula": "y ~ x", "family": "gamma"}}}, "no such model"),
        ({"models": {"a": "y ~ s(x)"}}, "smooth"),
    ],
)
def test_restricted_likelihoods_of_other_data_are_refused(plots, keys, cause):
    with pytest.raises(GlmflowError, match=cause):
        by_reml(plots, **keys)


def test_a_common_effect_is_the_inverse_variance_mean_with_nothing_else_estimated(plots):
    spec = {"models": {"common": {"formula": "y ~ 1", "dispersion": KNOWN}}, "validate": False}
    result = glmflow.analyse(spec, plots)
    (mean,) = result.tables["coefficients"].itertuples()
    precisions = plots["se"] ** -2
    assert mean.estimate == pytest.approx(np.average(plots["y"], weights=precisions))
    assert (mean.std_error, mean.df) == (pytest.approx(precisions.sum() ** -0.5), np.inf)
    assert result.ranking["df"][0] == 1
    assert result.tables["fit"]["r2_lr"][0] == pytest.approx(0, abs=1e-8)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ({"dispersion": "~ 0 + offset(log(y / 10))"}, "depends on the response"),
        ({"dispersion": KNOWN, "family": "gamma"}, "no known variances"),
    ],
)
def test_variances_that_cannot_be_known_are_refused(plots, model, cause):
    with pytest.raises(GlmflowError, match=cause):
        glmflow.analyse({"models": {"a": {"formula": "y ~ 1", **model}}}, plots)
