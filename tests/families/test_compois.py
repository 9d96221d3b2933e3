"""The Conway-Maxwell-Poisson's shortcuts, against plain sums over every count."""

import numpy as np
import pytest
from scipy import optimize, special

from glmflow.families import FAMILIES
from glmflow.families.response import Response

COMPOIS = FAMILIES["compois"]()


def plain_chances(mu, nu, counts):
    def log_chances(log_rate):
        return special.log_softmax(counts * log_rate - nu * special.gammaln(counts + 1))

    bounds = np.log(mu / (1 + mu)) - 1, nu * np.log1p(mu) + 1
    root = optimize.brentq(lambda rate: np.exp(log_chances(rate)) @ counts - mu, *bounds, xtol=1e-15)
    return log_chances(root)


@pytest.mark.parametrize("nu", [1e-6, 0.02, 0.3, 1, 4, 40])
@pytest.mark.parametrize("mu", [1e-4, 0.6, 4.5, 30, 70, 400])
def test_every_grid_gives_the_plain_sums(mu, nu):
    counts = np.arange(50 * mu + 200)
    log_chances = plain_chances(mu, nu, counts)
    chances = np.exp(log_chances)
    cumulative = chances.cumsum()
    at = np.searchsorted(cumulative, [1e-4, 0.05, 0.5, 0.95, 1 - 1e-4])
    y, s = Response(counts[at]), (np.log([mu]), np.log([nu]))
    np.testing.assert_allclose(COMPOIS.loglik(y, *s), log_chances[at], atol=1e-9)
    np.testing.assert_allclose(COMPOIS.variance(y, *s), chances @ (counts - mu) ** 2, rtol=1e-9)
    np.testing.assert_allclose(COMPOIS.cdf(y, *s), cumulative[at], atol=2e-7)


def test_it_is_the_poisson_at_nu_1_however_large_the_mean():
    mu = np.geomspace(0.01, 1e6, 30)
    y = Response(np.round(mu + np.sqrt(mu)))
    ours, theirs = (
        COMPOIS.derivatives(y, np.log(mu), np.zeros(1)),
        FAMILIES["poisson"]().derivatives(y, np.log(mu)),
    )
    np.testing.assert_allclose(ours.loglik, theirs.loglik, atol=1e-7)
    np.testing.assert_allclose(ours.second[0, 0], theirs.second[0, 0], rtol=1e-7)
    np.testing.assert_allclose(COMPOIS.cdf(y, np.log(mu), np.zeros(1)), special.pdtr(y.values, mu), atol=1e-7)
