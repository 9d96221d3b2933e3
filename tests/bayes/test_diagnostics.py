"""R-hat, effective sample sizes, smoothed importance weights and priors, against exact results and SciPy."""

import numpy as np
import pytest
from scipy import signal, stats
from scipy.special import logsumexp

from glmflow.estimators.bayes.diagnostics import chain_diagnostics
from glmflow.estimators.bayes.importance import leave_one_out
from glmflow.estimators.bayes.priors import Prior


@pytest.mark.parametrize("rho", [0, 0.5, 0.8])
def test_an_autoregressive_chain_has_its_known_effective_size(rho):
    # Geyer (1992), Statistical Science 7: N (1 - rho) / (1 + rho).
    chains = signal.lfilter([1], [1, -rho], np.random.default_rng(1).normal(size=(4, 10_000)))
    apart = chains + 3 * np.arange(4)[:, None]
    found = chain_diagnostics(np.c_[chains.ravel(), apart.ravel()], 4)
    assert found["ess_bulk"][0] == pytest.approx(40_000 * (1 - rho) / (1 + rho), rel=0.1)
    assert found["rhat"][0] < 1.01 < 1.5 < found["rhat"][1]


def test_a_lone_chain_that_drifts_or_stands_still_is_not_passed():
    drifting = np.random.default_rng(1).normal(np.linspace(0, 3, 400))
    with np.errstate(all="ignore"):
        found = chain_diagnostics(np.c_[drifting, np.ones(400)], 1)
    assert found["rhat"][0] > 1.1
    assert np.isnan([values[1] for values in found.values()]).all()


def test_rows_are_left_out_as_in_the_exact_normal_model():
    # With a flat prior and a known sd of 1, y[i] given the rest is N(their mean, 1 + 1 / (n - 1)).
    rng, n = np.random.default_rng(1), 20
    y = rng.normal(size=n)
    loglik = stats.norm.logpdf(y, rng.normal(y.mean(), n**-0.5, (20_000, 1)))
    elpd, pareto_k, p_loo = leave_one_out([loglik[:, :2], loglik[:, 2:]])
    exact = stats.norm.logpdf(y, (y.sum() - y) / (n - 1), np.sqrt(1 + 1 / (n - 1)))
    within = stats.norm.logpdf(y, y.mean(), np.sqrt(1 + 1 / n))
    assert elpd == pytest.approx(exact, abs=0.01)
    assert p_loo == pytest.approx(np.sum(within - exact), rel=0.05)
    assert pareto_k.max() < 0.5


def test_rows_that_cannot_be_smoothed_keep_their_raw_weights():
    stuck, wild = np.repeat([-3.0, -1.0], 200), -np.arange(400.0) * 50
    loglik = np.c_[np.full(400, -2.0), stuck, wild]
    with np.errstate(all="ignore"):
        elpd, pareto_k, _ = leave_one_out([loglik])
    assert elpd == pytest.approx(np.log(400) - logsumexp(-loglik, axis=0))  # the harmonic mean
    assert pareto_k.tolist() == [0, np.inf, np.inf]


@pytest.mark.parametrize(
    ("prior", "whole"),
    [
        (Prior("normal", (1, 2)), stats.norm(1, 2)),
        (Prior("normal", (1.5, 0.25), 1, 2), stats.norm(1.5, 0.25)),
        (Prior("student_t", (3, 0.5, 2), 0), stats.t(3, 0.5, 2)),
        (Prior("cauchy", (0, 5), 0), stats.cauchy(0, 5)),
        (Prior("exponential", (0.5,), 0), stats.expon(scale=2)),
        (Prior("gamma", (2, 0.1), 0), stats.gamma(2, scale=10)),
    ],
)
def test_priors_have_scipys_densities_and_draws(prior, whole):
    below, mass, points = whole.cdf(prior.low), whole.cdf(prior.high) - whole.cdf(prior.low), np.r_[1.1, 1.9]
    assert prior.pdf(points) == pytest.approx(whole.pdf(points) / mass, rel=1e-10)
    shares = (whole.cdf(prior.draw(np.random.default_rng(1), 5000)) - below) / mass
    assert stats.kstest(shares, "uniform").pvalue > 0.01


def test_one_correlation_under_lkj_is_a_stretched_beta():
    # Lewandowski, Kurowicka & Joe (2009): both shapes are eta - 1 + effects / 2.
    points = np.r_[-0.7, 0.1]
    expected = stats.beta(2.5, 2.5, loc=-1, scale=2).pdf(points)
    assert Prior("lkj", (2,), -1, 1).pdf(points, effects=3) == pytest.approx(expected)
