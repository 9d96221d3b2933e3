"""One suite for every family and link. A new family joins it by being in `FAMILIES`."""

import itertools

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import integrate, special

import glmflow
from glmflow.families import FAMILIES
from glmflow.families.base import Glm
from glmflow.families.censored import Censored
from glmflow.families.likelihood import Likelihood
from glmflow.families.links import LINKS
from glmflow.families.location_scale import LocationScale
from glmflow.families.ordinal import ScaledOrdinal
from glmflow.families.response import Response
from glmflow.families.special import log_rising_ratio, stirling_error
from glmflow.families.zeros import Hurdle, Inflated

TRIALS = 7.0


def variants(kind, link):
    """The family alone, and inside each zero part that it takes."""
    family = kind()
    if not family.support.is_numeric:
        return [kind("abcd", LINKS[link]), ScaledOrdinal("abcd", LINKS[link])]
    if not family.has_likelihood:
        return [family]
    inflated = not family.objection_to("zero_inflation")
    hurdle = Hurdle(family, TRIALS if family.weights_are == "trials" else None)
    return [family, *[Inflated(family)] * inflated, *[hurdle] * (not family.objection_to("hurdle"))]


def label(family):
    is_plain = family.parts in (family.parameters, family.intercepts)
    return family.name if is_plain else f"{type(family).__name__.lower()}-{family.name}"


CLASSES = [kind for kind in dict.fromkeys(FAMILIES.values()) if kind.has_row_distribution]
ZERO_LINKS = itertools.cycle(("logit", "probit", "cloglog"))
LIKELIHOODS = [
    Likelihood(family, LINKS[link], LINKS[next(ZERO_LINKS)])
    for kind in CLASSES
    for link in kind.links
    for family in variants(kind, link)
]
CENSORED = [
    Likelihood(Censored(kind()), LINKS[link])
    for kind in CLASSES
    if issubclass(kind, LocationScale)
    for link in kind.links
]
families = pytest.mark.parametrize("family", [f for c in CLASSES for f in variants(c, c.links[0])], ids=label)


def each(likelihoods):
    return pytest.mark.parametrize(
        "likelihood", likelihoods, ids=lambda one: f"{label(one.family)}-{one.link.name}"
    )


def parts(family):
    return [np.array([0.4 + 0.7 * k if part != "zero" else -0.6]) for k, part in enumerate(family.parts)]


def simulate(likelihood, rows, seed=1):
    """A response, the predictors that made it, and the covariate of the mean."""
    rng, family = np.random.default_rng(seed), likelihood.family
    x = rng.uniform(size=rows)
    is_chance = family.mean_bounds is not None
    low, high = likelihood.link.forward(np.array([0.2, 0.7] if is_chance else [2.0, 5.0]))
    eta = [low + (high - low) * x, *parts(family)]
    blank = Response(np.zeros(rows), np.full(rows, TRIALS) if family.weights_are == "trials" else None)
    return blank.with_values(family.draw(rng, blank, *likelihood.scales(*eta))), eta, x


@each(LIKELIHOODS)
def test_derivatives_agree_with_differences(likelihood):
    y, eta, _ = simulate(likelihood, 40)
    assert_exact_derivatives(likelihood, y, eta)


@each(CENSORED)
@pytest.mark.parametrize("side", [1, -1])
def test_a_censored_row_counts_by_its_tail(likelihood, side):
    y, eta, _ = simulate(likelihood, 40)
    family, s = likelihood.family, likelihood.scales(*eta)
    limited = Response(y.values, limits=np.where(np.arange(40) % 2, y.values, side * np.inf), side=side)
    assert_exact_derivatives(likelihood, limited, eta)
    below = family.base.cdf(y, *s)
    tail = 1 - below if side > 0 else below
    expected = np.where(np.arange(40) % 2, np.log(tail), family.base.loglik(y, *s))
    np.testing.assert_allclose(family.loglik(limited, *s), expected, atol=1e-10)
    np.testing.assert_allclose(
        family.cdf(limited, *s) - family.cdf_below(limited, *s), tail * limited.is_censored
    )


def assert_exact_derivatives(likelihood, y, eta):
    exact, h = likelihood.derivatives(y, *eta), 1e-6
    for k in range(len(eta)):
        up, down = (
            likelihood.derivatives(y, *(e + d * (j == k) for j, e in enumerate(eta))) for d in (h, -h)
        )
        np.testing.assert_allclose(exact.first[k], (up.loglik - down.loglik) / (2 * h), rtol=1e-5, atol=1e-7)
        for j in range(k + 1):
            difference = (up.first[j] - down.first[j]) / (2 * h)
            np.testing.assert_allclose(
                exact.second.get((j, k), 0) + 0 * difference, difference, rtol=1e-5, atol=1e-7
            )


@each(LIKELIHOODS)
def test_a_batch_gives_what_its_members_give_alone(likelihood):
    (y, eta, _), (other, _, _) = simulate(likelihood, 30), simulate(likelihood, 30, seed=2)
    members = [(y, eta), (other, [e * 1.1 for e in eta])]
    both = y.with_values(np.array([y.values, other.values]))
    together = likelihood.derivatives(both, *map(np.array, zip(*(own for _, own in members), strict=True)))
    for row, (response, own) in zip(together.loglik, members, strict=True):
        np.testing.assert_allclose(row, likelihood.derivatives(response, *own).loglik, rtol=1e-10)


def one_row(family):
    """Its predictors, a maker of responses, and a value well inside its support."""
    trials = family.weights_are == "trials"
    return (
        [np.array([0.3]), *parts(family)],
        lambda values: Response(values, np.full(len(values), TRIALS) if trials else None),
        2.0 if family.support.holds(np.array([2.0]))[0] else 0.4,
    )


def expectation(family, function, upto=np.inf):
    s, response, inside = one_row(family)

    def weighted(values):
        y = response(np.atleast_1d(values).astype(float))
        return function(y.observed) * np.exp(family.loglik(y, *s))

    if not family.support.is_numeric:
        return weighted(np.arange(1, min(upto, len(family.levels)) + 1)).sum()
    if family.support.measure == "probability":
        counts = np.arange(min(upto, TRIALS if family.weights_are == "trials" else 400) + 1)
        return weighted(counts[family.support.holds(counts)]).sum()
    lowest = -np.inf if family.support.holds(np.array([-1.0]))[0] else 0
    highest = min(upto, 1 if inside < 1 else np.inf)
    at_masses = sum(weighted(mass)[0] for mass in family.support.masses if mass <= upto)
    return at_masses + integrate.quad(lambda value: weighted(value)[0], lowest, highest)[0]


@families
def test_density_sums_or_integrates_to_one(family):
    assert expectation(family, np.ones_like) == pytest.approx(1, abs=1e-7)


@families
def test_cdf_mean_and_variance_follow_from_the_density(family):
    s, response, inside = one_row(family)
    y, mean = response(np.array([inside])), expectation(family, lambda value: value)
    assert family.cdf(y, *s)[0] == pytest.approx(expectation(family, np.ones_like, upto=inside), abs=1e-7)
    assert family.arithmetic_mean(*s)[0] == pytest.approx(mean, rel=1e-5)
    assert family.variance(y, *s)[0] == pytest.approx(
        expectation(family, lambda v: (v - mean) ** 2), rel=1e-5
    )


@families
def test_draws_follow_the_cdf(family):
    (first, *own), response, inside = one_row(family)
    draws = family.draw(np.random.default_rng(2), response(np.zeros(40_000)), np.repeat(first, 40_000), *own)
    for y in (response(np.array([value])) for value in (inside, draws.min(), draws.max())):
        assert np.mean(draws <= y.values) == pytest.approx(family.cdf(y, first, *own)[0], abs=0.01)
        assert np.mean(draws < y.values) == pytest.approx(family.cdf_below(y, first, *own)[0], abs=0.01)


ORACLE_LINKS = {
    "inverse": "InversePower",
    "inverse_squared": "InverseSquared",
    "cloglog": "CLogLog",
    "loglog": "LogLog",
    "cauchit": "Cauchy",
}


@each([one for one in LIKELIHOODS if isinstance(one.family, Glm)])
@pytest.mark.filterwarnings("ignore::statsmodels.tools.sm_exceptions.DomainWarning")
def test_estimates_agree_with_statsmodels(likelihood):
    y, _, x = simulate(likelihood, 400)
    name, link = likelihood.family.name, likelihood.link.name
    left = "y" if y.trials is None else "cbind(y, 7 - y)"
    spec = {"family": name, "link": link, "inference": "asymptotic", "models": {"m": f"{left} ~ x"}}
    result = glmflow.analyse(spec, pd.DataFrame({"y": y.values, "x": x}))
    kind = {"negbin": "NegativeBinomial", "lognormal": "Gaussian"}.get(
        name, name.removeprefix("quasi").title()
    )
    options = {"alpha": 1 / result.fit["theta"].item()} if name == "negbin" else {}
    oracle_link = getattr(sm.families.links, ORACLE_LINKS.get(link, link.title()))()
    family = getattr(sm.families, kind.replace("_", ""))(oracle_link, check_link=False, **options)
    endog = y.log if name == "lognormal" else y.observed
    start = [likelihood.link.forward(endog.mean()), 0]
    oracle = sm.GLM(endog, sm.add_constant(x), family, var_weights=y.trials)
    oracle = oracle.fit(start, tol=1e-13, scale="X2" if likelihood.family.estimates_dispersion else None)
    np.testing.assert_allclose(result.coefficients["estimate"], oracle.params, rtol=1e-5)
    np.testing.assert_allclose(result.coefficients["std_error"], oracle.bse, rtol=1e-5)
    assert result.fit["deviance"].item() == pytest.approx(oracle.deviance)


def test_stirling_error_agrees_with_scipy():
    x = np.geomspace(1e-30, 20, 3000)
    expected = [
        special.gammaln(x) - (x - 0.5) * np.log(x) + x - np.log(2 * np.pi) / 2,
        x * (special.digamma(x) - np.log(x)) + 0.5,
        x**2 * special.polygamma(1, x) - x - 0.5,
    ]
    np.testing.assert_allclose(stirling_error(np.log(x)), expected, rtol=1e-14, atol=1e-13)


@pytest.mark.parametrize("theta", [1e-3, 1.0, 11.9, 12.1, 1e4, 1e10])
def test_rising_ratio_keeps_its_digits(theta):
    # For a whole y, the ratio is the product of 1 + k / theta over k < y.
    k = np.arange(9)
    expected = np.log1p(k / theta).sum(), -(k / (theta + k)).sum(), (k * theta / (theta + k) ** 2).sum()
    found = log_rising_ratio(np.array([9.0]), np.log([theta]))
    np.testing.assert_allclose(np.ravel(found), expected, rtol=1e-10, atol=1e-14)
    for beside in (0.0, 1e4):  # small counts are summed by their factors, and large ones are not
        for thetas in ([theta], [1, theta]):
            found = np.array(Response(np.array([beside, 9.0])).rising_ratio(np.log(thetas)))[:, 1]
            np.testing.assert_allclose(found, expected, rtol=1e-10, atol=1e-14)
