"""Weights that divide the variance: a row is the mean of so many values."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats

import glmflow
from glmflow.families import FAMILIES
from glmflow.families.response import Response
from glmflow.families.zeros import Hurdle

SKEWED = ("gamma", "inverse_gaussian", "tweedie")


def predictors(family, rows):
    return [np.full(rows, 0.3), *(np.full(1, 0.2) for _ in family.parts)]


@pytest.fixture(scope="module")
def means():
    rng = np.random.default_rng(2)
    rows = pd.DataFrame({"x": rng.uniform(size=50), "w": rng.integers(2, 30, 50)})
    return rows.assign(y=rng.gamma(2 * rows["w"], np.exp(1 + rows["x"]) / (2 * rows["w"])))


@pytest.mark.parametrize("name", SKEWED)
def test_a_precision_of_five_gives_the_distribution_of_a_mean_of_five(name):
    family, rng, rows = FAMILIES[name](), np.random.default_rng(1), 4000
    singles = family.draw(rng, Response(np.zeros(5 * rows)), *predictors(family, 5 * rows))
    y = Response(singles.reshape(rows, 5).mean(axis=1), precision=np.full(rows, 5.0))
    s = predictors(family, rows)
    assert stats.kstest(family.cdf(y, *s), "uniform").pvalue > 0.01
    assert stats.ks_2samp(family.draw(rng, y, *s), y.values).pvalue > 0.01
    assert family.variance(y, *s) == pytest.approx(y.values.var(), rel=0.08)
    for score in family.derivatives(y, *s).first:
        assert abs(score.mean()) < 3 * score.std() / np.sqrt(rows)


def test_a_hurdle_cuts_off_the_zeros_of_a_tweedie_at_each_precision():
    family, rows = Hurdle(FAMILIES["tweedie"]()), 20_000
    blank = Response(np.zeros(rows), precision=np.full(rows, 0.2))
    s = predictors(family, rows)
    drawn = family.draw(np.random.default_rng(1), blank, *s)
    assert family.row_mean(blank, *s) == pytest.approx(drawn.mean(), rel=0.04)


@pytest.mark.parametrize("name", SKEWED)
def test_the_unit_of_the_weights_changes_no_likelihood(means, name):
    models = {w: {"formula": "y ~ x", "family": name, "link": "log", "weights": w} for w in ("w", "100 * w")}
    table = glmflow.analyse({"models": models, "validate": False}, means).ranking
    assert table["set"].tolist() == [1, 1]
    assert table["loglik"][0] == pytest.approx(table["loglik"][1], abs=1e-4)


def test_a_weighted_quasi_poisson_agrees_with_statsmodels(means):
    models = {"w": {"formula": "y ~ x", "weights": "w"}, "twice": {"formula": "y ~ x", "weights": "2 * w"}}
    result = glmflow.analyse({"family": "quasipoisson", "models": models, "validate": False}, means)
    fit = smf.glm("y ~ x", means, family=sm.families.Poisson(), var_weights=means["w"]).fit(scale="X2")
    own = result.coefficients.query("model == 'w'")
    assert own["estimate"].tolist() == pytest.approx(fit.params.tolist())
    assert own["std_error"].tolist() == pytest.approx(fit.bse.tolist(), rel=1e-5)
    assert result.fit.set_index("model").loc["w", "deviance"] == pytest.approx(fit.deviance)
    assert result.ranking["set"].tolist() == [1, 2]  # a quasi-likelihood grows with the weights' unit
