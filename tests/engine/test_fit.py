import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import glmflow
from glmflow.engine.fit import fit
from glmflow.engine.fits import Ending
from glmflow.engine.model_matrix import ModelMatrix
from glmflow.engine.problem import Batch, Predictor, Problem
from glmflow.families import FAMILIES
from glmflow.families.likelihood import Likelihood
from glmflow.families.links import LINKS
from glmflow.families.response import Response

SETTINGS = [
    ("gaussian", "identity"),
    ("gaussian", "log"),
    ("poisson", "log"),
    ("binomial", "probit"),
    ("negbin", "log"),
    ("gamma", "inverse"),
]


def problem_of(family, link, y, *columns, offset=None):
    kind, y = FAMILIES[family](), np.asarray(y, float)
    pool = ModelMatrix(np.vstack([np.ones(len(y)), *columns]))
    own = [Predictor.own(len(y), len(pool) + k) for k in range(len(kind.parameters))]
    return Problem(Likelihood(kind, LINKS[link]), Response(y), (Predictor(pool, 0, offset), *own))


def simulated(family, link, seed, rows=80):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(5, rows)) * np.array([[1], [1e6], [1e-5], [1], [1]]) + np.array(
        [[0], [0], [0], [2000], [0]]
    )
    mu = np.exp(1 + 0.3 * x[0])
    y = {
        "binomial": rng.random(rows) < mu / 6,
        "poisson": rng.poisson(mu),
        "negbin": rng.negative_binomial(2, 2 / (2 + mu)),
    }
    y = y.get(family, rng.gamma(4, mu / 4))
    return y, np.vstack([x, x[0] - x[4]])


def whole(problem, members=1):
    return np.ones((members, problem.size), bool)


def assert_same(a, b):
    np.testing.assert_array_equal(a.masks, b.masks)
    np.testing.assert_array_equal(a.endings, b.endings)
    np.testing.assert_allclose(a.loglik, b.loglik, atol=1e-7)
    np.testing.assert_allclose(a.variances, b.variances, rtol=1e-4)
    assert (np.abs(a.coefficients - b.coefficients) <= 1e-4 * np.sqrt(b.variances)).all()


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize(("family", "link"), SETTINGS)
def test_a_batch_equals_its_members_fitted_alone(family, link, seed):
    y, x = simulated(family, link, seed)
    problem = problem_of(family, link, y, *x)
    masks = whole(problem, 64)
    masks[:, 1:7] = np.arange(64)[:, None] >> np.arange(6) & 1
    together = fit(problem, Batch(masks))
    assert (together.endings == Ending.CONVERGED).all()
    assert not together.masks[-1, 6]  # the last of three aliased columns
    for member in range(0, 64, 3):
        assert_same(together.take([member]), fit(problem, Batch(masks[[member]])))


@pytest.mark.parametrize(("family", "link"), SETTINGS)
def test_own_rows_and_responses_equal_fits_to_those_data(family, link):
    y, x = simulated(family, link, 3)
    rng = np.random.default_rng(4)
    kept, responses = (
        rng.random((8, len(y))) < 0.7,
        np.array([rng.permutation(y) for _ in range(8)], dtype=float),
    )
    rare = np.arange(len(y)) == 5
    kept[:, 5] = False
    problem = problem_of(family, link, y, x[0], x[3], rare)
    together = fit(problem, Batch(whole(problem, 8), weights=kept * 1.0, responses=responses))
    for member, rows in enumerate(kept):
        alone = problem_of(family, link, responses[member, rows], x[0, rows], x[3, rows], rare[rows])
        assert_same(together.take([member]), fit(alone, Batch(whole(alone))))


@pytest.mark.parametrize(("family", "link"), SETTINGS)
def test_a_held_coefficient_acts_as_an_offset(family, link):
    y, x = simulated(family, link, 5)
    problem = problem_of(family, link, y, x[3], x[0])
    masks, held = whole(problem), np.zeros((1, problem.size))
    masks[0, 2], held[0, 2] = False, 0.02
    shifted = problem_of(family, link, y, x[3], offset=0.02 * x[0])
    found = fit(problem, Batch(masks, held))
    assert found.loglik == pytest.approx(fit(shifted, Batch(whole(shifted))).loglik)
    assert found.coefficients[0, 2] == pytest.approx(0.02)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_raw_powers_of_a_year_fit_as_centred_ones(family):
    year = np.arange(1995.0, 2025)
    y = np.random.default_rng(1).poisson(20 + 5 * np.sin(year / 5))
    link = FAMILIES[family].links[0]
    raw, centred = (problem_of(family, link, y, t, t**2, t**3) for t in (year, year - 2010))
    a, b = (fit(problem, Batch(whole(problem))) for problem in (raw, centred))
    assert a.loglik == pytest.approx(b.loglik, abs=1e-6)
    assert a.variances[0, 3] == pytest.approx(b.variances[0, 3], rel=1e-5)


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog", "cauchit"])
@pytest.mark.parametrize("outcome", [0, 1])
def test_a_level_with_one_outcome_is_separated(link, outcome):
    y, level = np.r_[np.tile([0, 1, 1], 400), outcome, outcome], np.r_[np.zeros(1200), 1, 1]
    problem = problem_of("binomial", link, y, level)
    found = fit(problem, Batch(whole(problem)))
    assert found.endings[0] == Ending.SEPARATED
    assert found.loglik[0] == pytest.approx(400 * np.log(1 / 3) + 800 * np.log(2 / 3), abs=1e-6)
    assert np.isinf(found.variances[0]).tolist() == [False, True]


def test_a_level_of_zeros_has_a_limit_of_about_two_events_under_the_identity_link():
    """Its likelihood is exp(-n mu), so the likelihood ratio's 95% limit is 1.92 / n, for each level."""
    data = pd.DataFrame({"f": np.repeat(list("abc"), [30, 5, 100]), "y": [4, 7] * 15 + [0] * 105})
    spec = {"family": "poisson", "link": "identity", "models": {"m": "y ~ 0 + f"}, "validate": False}
    level, few, many = glmflow.analyse(spec, data).coefficients.itertuples()
    assert level.std_error == pytest.approx(np.sqrt(5.5 / 30), rel=1e-3)
    assert [few.conf_high, many.conf_high] == pytest.approx([1.92 / 5, 1.92 / 100], rel=0.08)


def test_a_maximum_on_the_edge_of_the_identity_link_is_reached():
    x, y = np.arange(10.0), np.array([0, 0, 0, 1, 0, 3, 5, 4, 9, 11])
    problem = problem_of("poisson", "identity", y, x)
    found = fit(problem, Batch(whole(problem)))
    # The intercept is held at zero by the edge, and the slope is then sum(y) / sum(x).
    assert found.endings[0] == Ending.EDGE
    assert found.loglik[0] == pytest.approx(stats.poisson.logpmf(y, x * y.sum() / x.sum()).sum(), abs=1e-5)


def test_a_log_binomial_agrees_with_a_constrained_search():
    x = np.linspace(0, 1, 30)
    y = np.random.default_rng(3).random(30) < 0.2 + 0.9 * x
    problem = problem_of("binomial", "log", y, x)
    # The parameters are the log probabilities at the two ends.
    oracle = optimize.minimize(
        lambda ends: -stats.bernoulli.logpmf(y, np.exp(ends[0] * (1 - x) + ends[1] * x)).sum(),
        [-1, -1],
        bounds=[(-9, -1e-12)] * 2,
    )
    assert fit(problem, Batch(whole(problem))).loglik[0] == pytest.approx(-oracle.fun, abs=1e-5)


@pytest.mark.parametrize(
    ("family", "link"), [("gaussian", "identity"), ("gaussian", "log"), ("gamma", "log")]
)
def test_an_exact_fit_has_no_likelihood(family, link):
    x = np.linspace(1, 2, 12)
    problem = problem_of(family, link, LINKS[link].inverse(0.3 + x), x)
    found = fit(problem, Batch(whole(problem)))
    assert found.endings[0] == Ending.EXACT
    assert np.isnan(found.loglik[0])


def test_a_model_with_no_valid_mean_fails_alone():
    x = np.linspace(-1, 1, 12)
    problem = problem_of("poisson", "identity", np.arange(12) + 1, x)
    found = fit(problem, Batch(np.array([[False, True], [True, True]])))
    assert found.endings.tolist() == [Ending.NO_START, Ending.CONVERGED]


def test_a_cauchit_whose_baseline_has_no_success_is_separated():
    y, level = np.r_[np.zeros(12), np.tile([0, 1], 4)], np.r_[np.zeros(12), np.ones(8)]
    problem = problem_of("binomial", "cauchit", y, level)
    found = fit(problem, Batch(whole(problem)))
    assert found.endings[0] == Ending.SEPARATED
    assert found.loglik[0] == pytest.approx(8 * np.log(0.5), abs=1e-4)


@pytest.mark.parametrize("errors", [True, False])
@pytest.mark.parametrize(("family", "link"), SETTINGS)
def test_a_large_batch_from_local_anchors_equals_its_members_fitted_alone(family, link, errors):
    y, x = simulated(family, link, 3, rows=300)
    problem = problem_of(family, link, y, *x[:5], *np.random.default_rng(0).normal(size=(4, 300)))
    masks = whole(problem, 512)
    masks[:, 1:10] = np.arange(512)[:, None] >> np.arange(9) & 1
    together = fit(problem, Batch(masks), errors=errors)
    for member in range(0, 512, 37):
        ours, alone = together.take([member]), fit(problem, Batch(masks[[member]]))
        if errors:
            assert_same(ours, alone)
        assert ours.loglik == pytest.approx(alone.loglik, abs=3e-6)
