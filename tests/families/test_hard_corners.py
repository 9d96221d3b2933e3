"""Densities, distribution functions and draws, where the plain formulas would fail."""

import numpy as np
import pytest
from scipy import special, stats

from glmflow.families import FAMILIES
from glmflow.families.response import Response
from glmflow.families.tweedie_series import ASYMPTOTIC_FROM, log_series
from glmflow.families.zeros import Hurdle


def scales(*values):
    return [np.atleast_1d(np.asarray(value, float)) for value in values]


@pytest.mark.parametrize(
    ("y", "mu", "phi", "power", "loglik", "cdf"),
    [
        # log(tweedie::dtweedie.series(y, power, mu, phi)) and ptweedie.series
        (0.01, 1, 1, 1.5, -0.613771865, 0.140748575),
        (3, 2, 0.3, 1.05, -1.59461176, 0.891563216),
        (50, 40, 0.02, 1.3, -20.2100215, 1),
        (2, 1, 1, 1.98, -1.9948791, 0.864174632),
        (500, 480, 0.001, 1.7, -8.15290875, 0.999501737),
        (1e-6, 1, 5, 1.8, 7.74989137, 0.377059444),
    ],
)
def test_tweedie_agrees_with_the_tweedie_package(y, mu, phi, power, loglik, cdf):
    family, s = FAMILIES["tweedie"](), scales(np.log(mu), np.log(phi), special.logit(power - 1))
    assert family.loglik(Response(*scales(y)), *s).item() == pytest.approx(loglik, abs=1e-7)
    assert family.cdf(Response(*scales(y)), *s).item() == pytest.approx(cdf, abs=1e-7)


@pytest.mark.parametrize("log_shape", [-12, -3, 0, 3])
def test_the_tweedie_series_meets_its_asymptote(log_shape):
    switch = np.log(ASYMPTOTIC_FROM / (1 + np.exp(log_shape)))
    value, first, second = log_series(switch + np.array([-1e-12, 1e-12]), np.full(2, float(log_shape)))
    assert value[0] == pytest.approx(value[1], abs=1e-9)
    np.testing.assert_allclose(*np.array([*first, *second.values()]).T, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "own", "limit", "limit_own"),
    [
        ("nbinom1", [-35], "poisson", []),
        ("betabinomial", [35], "binomial", []),
        ("student", [0.2, 35], "gaussian", [0.2]),
        ("tweedie", [0.2, 35], "gamma", [-0.2]),
    ],
)
def test_a_family_becomes_its_limit(name, own, limit, limit_own):
    y, mean = (
        Response(np.array([1.0, 2, 9]), np.full(3, 9.0) if limit == "binomial" else None),
        np.full(3, 0.7),
    )
    expected = FAMILIES[limit]().loglik(y, mean, *scales(*limit_own))
    np.testing.assert_allclose(FAMILIES[name]().loglik(y, mean, *scales(*own)), expected, atol=1e-11)
    assert FAMILIES[name].limit == limit


@pytest.mark.parametrize("phi", [0.4, 30, 2000, 1e6])
def test_betabinomial_cdf_holds_for_many_trials(phi):
    successes = np.array([0, 150, 420, 600, 640, 1500, 1900, 2000.0])
    found = FAMILIES["betabinomial"]().cdf(
        Response(successes, np.full(8, 2000.0)), *scales(special.logit(0.3), np.log(phi))
    )
    np.testing.assert_allclose(found, stats.betabinom.cdf(successes, 2000, 0.3 * phi, 0.7 * phi), atol=1e-7)


def test_a_count_that_is_nearly_always_zero_is_still_drawn_truncated():
    # As theta and mu vanish together, the truncated negative binomial becomes Fisher's log series.
    s = scales(np.full(20_000, -18 + np.log(9)), -18, -50)
    draws = Hurdle(FAMILIES["negbin"]()).draw(np.random.default_rng(1), Response(np.zeros(20_000)), *s)
    counts = np.array([0, 1, 2, 5, 20])
    np.testing.assert_allclose(
        np.mean(draws <= counts[:, None], axis=1), stats.logser.cdf(counts, 0.9), atol=0.01
    )
