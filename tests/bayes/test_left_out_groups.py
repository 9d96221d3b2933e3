import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_normal

import glmflow

pytestmark = pytest.mark.long

pytest.importorskip("nutpie")

MODELS = {"null": "y ~ 1 + (1 | site)", "depth": "y ~ depth + (1 | site)"}
SPEC = {"method": "bayes", "chains": 2, "draws": 1000, "models": MODELS}


def sites(count):
    """Eight rows at each, and a strong predictor of the sites."""
    rng = np.random.default_rng(2)
    site = np.repeat(np.arange(count), 8)
    depth = np.linspace(-1.5, 1.5, count)
    y = rng.normal((depth + rng.normal(0, 0.5, count))[site], 0.3)
    return pd.DataFrame({"site": site, "depth": depth[site], "y": y})


def test_loo_sees_a_predictor_of_sites_by_leaving_out_sites():
    data = sites(40)
    result = glmflow.analyse(SPEC, data)
    ranking = result.ranking.set_index("model")
    assert set(result.sampling["left_out"]) == {"site"}
    assert ranking.loc["null", "delta"] > 2 * ranking.loc["null", "delta_se"] > 8
    # By hand: each site's normal density at the posterior means, less about one for each of 4 parameters.
    means = result.posterior.query("model == 'depth'").set_index(["part", "term"])["estimate"]
    covariance = means["sd", "(Intercept)"] ** 2 + means["family", "sigma"] ** 2 * np.eye(8)
    residuals = data["y"] - means["mean", "(Intercept)"] - means["mean", "depth"] * data["depth"]
    seen = multivariate_normal(np.zeros(8), covariance).logpdf(residuals.to_numpy().reshape(-1, 8)).sum()
    assert ranking.loc["depth", "elpd_loo"] == pytest.approx(seen - 4, abs=1.5)
    assert "Whole groups of" in result._repr_html_()


def test_with_few_sites_no_winner_is_named_and_the_posterior_is_quoted():
    result = glmflow.analyse(SPEC, sites(8))
    (objection,) = result.summary.details["objections"].itertuples()
    slope = result.coefficients.query("term == 'depth'").iloc[0]
    assert (objection.conf_low, objection.conf_high) == pytest.approx((slope.conf_low, slope.conf_high))
    assert "LOO cannot judge" in result._repr_html_()
