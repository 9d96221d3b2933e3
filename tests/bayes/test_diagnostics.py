"""R-hat, effective sample sizes, smoothed importance weights and priors, against ArviZ and SciPy."""

import subprocess
import sys

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy import signal, stats
from scipy.special import logsumexp

from glmflow.estimators.bayes.diagnostics import chain_diagnostics
from glmflow.estimators.bayes.importance import leave_one_out
from glmflow.estimators.bayes.priors import Prior


@pytest.mark.parametrize("draws", [101, 1000])
@pytest.mark.parametrize(("memory", "apart"), [(0, 0), (-0.4, 0), (0.9, 0), (0.5, 1)])
def test_mixing_is_judged_as_arviz_judges_it(draws, memory, apart):
    noise = np.random.default_rng(1).standard_t(4, (4, draws))
    chains = np.round(
        signal.lfilter([1], [1, -memory], noise) + apart * np.arange(4)[:, None], 2
    )  # with ties
    found = chain_diagnostics(chains.reshape(-1, 1), 4)
    assert found["rhat"].item() == pytest.approx(array_stats.rhat(chains), rel=1e-10)
    assert found["ess_bulk"].item() == pytest.approx(array_stats.ess(chains, method="bulk"), rel=1e-8)
    tail = array_stats.ess(chains, method="tail", prob=(0.05, 0.95))
    assert found["ess_tail"].item() == pytest.approx(tail, rel=1e-8)


def test_a_lone_chain_that_drifts_or_stands_still_is_not_passed():
    drifting = np.random.default_rng(1).normal(np.linspace(0, 3, 400))
    with np.errstate(all="ignore"):
        found = chain_diagnostics(np.c_[drifting, np.ones(400)], 1)
    assert found["rhat"][0] > 1.1
    assert np.isnan([values[1] for values in found.values()]).all()


@pytest.mark.parametrize("draws", [40, 4000])
def test_rows_are_left_out_as_arviz_leaves_them_out(draws):
    centres = np.random.default_rng(1).normal(0, 0.6, (draws, 1))
    loglik = stats.norm.logpdf([0, 0.5, 2, 4, 9], centres)
    elpd, pareto_k, p_loo = leave_one_out([loglik[:, :2], loglik[:, 2:]])
    log_weights, shapes = zip(*map(array_stats.psislw, loglik.T), strict=True)
    expected = logsumexp(np.array(log_weights) + loglik.T, axis=1)
    assert elpd == pytest.approx(expected, rel=1e-9)
    assert pareto_k == pytest.approx(np.array(shapes), rel=1e-8)
    assert p_loo == pytest.approx(np.sum(logsumexp(loglik, axis=0) - np.log(draws) - expected), rel=1e-9)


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


def test_the_sampler_loads_without_arviz_and_still_reaches_it():
    program = (
        "import sys; from glmflow.estimators.bayes.sampler_import import import_nutpie; import_nutpie();"
        "assert 'arviz' not in sys.modules;"
        "assert sys.modules['nutpie.sample'].arviz.from_dict is sys.modules['arviz'].from_dict"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True).returncode == 0
