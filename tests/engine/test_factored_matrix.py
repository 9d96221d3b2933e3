"""The quick forms for many rows, held to the formed model matrix and to the plain search."""

import numpy as np
import pandas as pd
import pytest

import glmflow
from glmflow.engine import factored_matrix
from glmflow.engine.factored_matrix import FactoredMatrix
from glmflow.engine.gam import many_rows
from glmflow.engine.model_matrix import ModelMatrix
from glmflow.engine.products import Tabulated


@pytest.fixture(scope="module")
def matrix():
    """A tensor product, a curve for each value of its first variable, a plain column, and an aliased one."""
    rng = np.random.default_rng(7)
    codes = rng.choice(6, 700, p=[0.5, 0.3, 0.1, 0.09, 0.01, 0])
    x, levels = Tabulated(rng.normal(size=(4, 6)), codes), Tabulated(np.eye(6), codes)
    z, plain = (
        Tabulated(rng.normal(size=(3, 200)), rng.choice(200, 700)),
        Tabulated(rng.normal(size=(1, 700))),
    )
    w = Tabulated(rng.normal(size=(3, 700)), rng.permutation(700))
    products = [(), ((plain, 0),), *(((x, a), (z, b)) for a in range(4) for b in range(3))]
    products += [((w, a), (levels, b)) for a in range(3) for b in range(5)]
    change = np.eye(len(products), len(products) + 1)
    change[0, 2:14] = 0.3
    change[:, -1] = change[:, 3] - 2 * change[:, 20]
    return lambda: FactoredMatrix(products, change, 700)


def test_a_factored_matrix_answers_as_the_formed_one(matrix):
    factored, formed = matrix(), ModelMatrix(matrix().values)
    rng = np.random.default_rng(8)
    beta, weights, rows = rng.normal(size=(2, len(formed))), rng.normal(size=700), rng.choice(700, 9)
    grouped = factored.grouped()
    assert grouped.times(beta[0]) == pytest.approx(formed.times(beta[0]))
    assert grouped.transposed_times(weights) == pytest.approx(formed.values @ weights)
    assert factored.gram(weights) == pytest.approx(formed.gram(weights))
    some, root = np.arange(1, len(formed)), beta.T[1:]
    assert factored.squared_lengths(some, root) == pytest.approx(formed.squared_lengths(some, root))
    assert factored.times(beta, rows) == pytest.approx(formed.times(beta, rows))
    assert factored.means == pytest.approx(formed.means)
    assert factored.factor.T @ factored.factor == pytest.approx(formed.gram(np.ones(700)), abs=1e-8)
    assert factored.independent(np.arange(len(formed))).tolist() == list(range(len(formed) - 1))
    assert factored.intercept == formed.intercept == 0
    assert (np.sign(factored.extremes - formed.extremes).T * [1, -1] <= 0).all()
    assert not factored.is_formed


def test_a_time_stamp_is_not_taken_for_an_intercept():
    stamp = Tabulated(1.7e9 + np.random.default_rng(9).random((1, 300)) * 50)
    matrix = FactoredMatrix([(), ((stamp, 0),)], np.eye(2), 300)
    assert matrix.independent(np.arange(2)).tolist() == [0, 1]


def survey(rows):
    rng = np.random.default_rng(10)
    x, z = np.round(rng.random((2, rows)), 1)
    f = rng.choice(list("abcdefgh"), rows)
    counts = rng.poisson(rng.gamma(20, np.exp(3 + np.sin(4 * x) * z + (f == "a") * x**2) / 20))
    return pd.DataFrame({"x": x, "z": z, "f": f, "y": counts, "effort": rng.uniform(1, 2, rows)})


def assert_alike(found, wanted):
    assert found.ranking["status"].tolist() == wanted.ranking["status"].tolist() == ["ok"]
    assert found.ranking["loglik"].item() == pytest.approx(wanted.ranking["loglik"].item(), abs=2e-3)
    assert found.ranking["df"].item() == pytest.approx(wanted.ranking["df"].item(), abs=5e-3)
    assert found.smooths["chisq"].tolist() == pytest.approx(wanted.smooths["chisq"].tolist(), rel=2e-3)
    columns = ["estimate", "std_error"]
    assert found.coefficients[columns].to_numpy() == pytest.approx(
        wanted.coefficients[columns].to_numpy(), rel=2e-3, abs=1e-5
    )


@pytest.mark.parametrize(
    "model",
    [
        {"formula": "y ~ f + s(x, by = f, k = 5)", "family": "gaussian", "weights": "effort"},
        {"formula": "y ~ te(x, z) + offset(log(effort))", "family": "negbin", "dispersion": "~ z"},
        {"formula": 'y ~ s(x, f, bs = "fs", k = 4)', "family": "poisson"},
    ],
)
def test_grouped_rows_give_the_fit_of_the_formed_matrix(monkeypatch, model):
    spec, data = {"models": {"m": model}, "validate": False}, survey(400)
    wanted = glmflow.analyse(spec, data)
    monkeypatch.setattr(factored_matrix, "LEAST_CELLS", 0)
    assert_alike(glmflow.analyse(spec, data), wanted)


@pytest.mark.parametrize(
    "model",
    [
        {"formula": "y ~ te(x, z, k = 4)", "family": "poisson"},
        {"formula": "y ~ s(x, k = 5) + s(z, k = 5)", "family": "negbin"},
        {"formula": "I(y > 45) ~ te(x, z, k = 3)", "family": "binomial", "link": "cloglog"},
    ],
)
def test_the_search_on_an_expansion_ends_where_the_plain_one_does(monkeypatch, model):
    spec, data = {"models": {"m": model}, "validate": False}, survey(many_rows.LEAST_ROWS)
    found = glmflow.analyse(spec, data)
    monkeypatch.setattr(many_rows, "LEAST_ROWS", 10**9)
    assert_alike(found, glmflow.analyse(spec, data))
