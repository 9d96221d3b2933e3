"""The log posterior, without any sampling."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from glmflow import GlmflowError, stages
from glmflow.estimators.bayes import estimator
from glmflow.estimators.bayes.density import Density
from glmflow.estimators.bayes.draws import etas_of, slot_values
from glmflow.estimators.bayes.given_priors import priors_of
from glmflow.estimators.bayes.replicates import prior_draws, replicate
from glmflow.estimators.bayes.whitening import whiten
from glmflow.selection.loo import stacking_weights
from glmflow.spec.load import load_spec


@pytest.fixture(scope="module")
def plots():
    rng, n = np.random.default_rng(1), 120
    x, w, site = rng.normal(3, 1, n), rng.normal(size=n), np.arange(n) % 8
    eta = 0.4 * (x - 3) + rng.normal(0, 0.5, 8)[site]
    size = rng.gamma(4, np.exp(eta) / 4)
    return pd.DataFrame(
        {
            "x": x,
            "w": w,
            "site": site,
            "plot": np.arange(n) % 24,
            "effort": rng.integers(1, 4, n),
            "size": size,
            "mass": size * (rng.uniform(size=n) > 0.2),
            "count": rng.poisson(2 * size),
            "cover": size / (1 + size),
            "alive": rng.binomial(6, size / (1 + size)),
            "score": np.digitize(size, [0.5, 1, 2]) + 1,
        }
    )


def planned(spec, data):
    loaded = load_spec({"method": "bayes"} | spec if isinstance(spec, dict) else spec)
    return stages.plan(loaded, stages.read_inputs(loaded, data))


def model_of(data, **model):
    block = planned({"models": {"m": model}}, data).cases[0].comparison.blocks[0]
    mask = block.masks(np.arange(1))[0]
    return block.problem, mask, priors_of(block, mask)


def by_slot(parameters):
    return {one.slot: one.prior for one in parameters}


MODELS = [
    {"formula": "size ~ x + I(2 * x)", "weights": "effort"},
    {"formula": "size ~ x", "family": "lognormal", "dispersion": "~ w"},
    {"formula": "size ~ x", "family": "gamma", "priors": {"shape": "gamma(2, 0.5)", "b": "cauchy(0, 1)"}},
    {"formula": "size ~ x", "family": "inverse_gaussian", "link": "log"},
    {"formula": "size ~ s(x, k = 5) + (1 | site)", "family": "student"},
    {"formula": "mass ~ x", "family": "tweedie"},
    {"formula": "mass ~ x", "family": "gamma", "link": "log", "hurdle": "~ w"},
    {
        "formula": "count ~ x + offset(log(effort)) + (1 | site/plot)",
        "family": "poisson",
        "weights": "effort",
    },
    {"formula": "count ~ 0 + x + (0 + w | site)", "family": "nbinom1", "priors": {"sd": "exponential(1)"}},
    {"formula": "count ~ x + (x || site)", "family": "negbin", "zero_inflation": "~ 1"},
    {"formula": "count ~ x", "family": "poisson", "hurdle": "~ 1"},
    {"formula": "cover ~ x + (x + w | site)", "family": "beta", "priors": {"cor": "lkj(2)"}},
    {"formula": "cbind(alive, 6 - alive) ~ x", "family": "binomial", "link": "cloglog"},
    {"formula": "cbind(alive, 6 - alive) ~ x", "family": "betabinomial"},
    {"formula": "score ~ x + (1 | site)", "family": "ordinal"},
]


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.get("family", "gaussian"))
def test_the_gradient_matches_differences_and_the_prior_can_be_simulated(plots, model):
    problem, mask, parameters = model_of(plots, **model)
    rng = np.random.default_rng(1)
    with np.errstate(all="ignore"):
        white = whiten(Density(problem, mask, by_slot(parameters)))
        simulated = replicate(problem, prior_draws(problem, mask, by_slot(parameters), rng, 100), rng)
    v = rng.normal(0, 0.3, len(white.centre))
    differences = [(white(v + step)[0] - white(v - step)[0]) / 2e-5 for step in 1e-5 * np.eye(len(v))]
    assert white(v)[1] == pytest.approx(differences, abs=1e-5)
    assert simulated.shape == (100, len(plots)) and not np.isnan(simulated).any()


def test_the_density_is_the_stated_model_with_its_jacobian(plots):
    # The reference is the centred model in scipy's densities; LKJ(eta) is det(R)^(eta - 1) by definition.
    priors = {"intercept": "cauchy(1, 2)", "b": "student_t(4, 0.5, 2)", "sigma": "gamma(2, 3)"}
    priors |= {"sd": "exponential(2)", "cor": "lkj(3)"}
    problem, mask, parameters = model_of(plots, formula="size ~ x + (x + w | site)", priors=priors)
    density = Density(problem, mask, by_slot(parameters))
    white = whiten(density)

    def natural(theta):
        draws = density.draws_of(theta[None])
        return np.r_[slot_values(problem, draws)[0], draws.effects[0]]

    def reference(theta):
        values = natural(theta)
        intercept, slope, sigma, sd0, r10, sd1, r20, r21, sd2 = values[:9]
        cor, sds = np.array([[1, r10, r20], [r10, 1, r21], [r20, r21, 1]]), np.array([sd0, sd1, sd2])
        steps = 1e-6 * np.eye(len(theta))
        jacobian = [(natural(theta + step) - natural(theta - step)) / 2e-6 for step in steps]
        return (
            stats.norm.logpdf(plots["size"], etas_of(problem, density.draws_of(theta[None]))[0], sigma).sum()
            + stats.multivariate_normal.logpdf(values[9:].reshape(-1, 3), cov=cor * np.outer(sds, sds)).sum()
            + stats.cauchy.logpdf(intercept + slope * plots["x"].mean(), 1, 2)
            + stats.t.logpdf(slope, 4, 0.5, 2)
            + stats.gamma.logpdf(sigma, 2, scale=1 / 3)
            + stats.expon.logpdf(sds, scale=1 / 2).sum()
            + 2 * np.log(np.linalg.det(cor))
            + np.linalg.slogdet(jacobian)[1]
        )

    points = white.vectors(np.random.default_rng(2).normal(size=(3, density.size)))
    assert np.ptp([density(theta)[0] - reference(theta) for theta in points]) < 1e-5


def test_default_priors_follow_the_units_of_the_data(plots):
    def scales(data):
        return np.array(
            [one.prior.arguments[-1] for one in model_of(data, formula="size ~ x + (1 | site)")[2]]
        )

    rescaled = plots.assign(size=plots["size"] * 1000, x=plots["x"] / 100)
    assert scales(rescaled) / scales(plots) == pytest.approx([1e3, 1e5, 1e3, 1e3])


@pytest.mark.parametrize("formula", ["y ~ year + I(year^2)", "y ~ 0 + factor(site)"])
def test_default_priors_leave_large_coefficients_alone(plots, formula):
    year = 2000 + plots["x"]
    data = plots.assign(year=year, y=1e4 + (year - 2003) ** 2 + plots["w"])
    problem, _, parameters = model_of(data, formula=formula)
    least_squares = np.linalg.lstsq(problem.mean.columns.values.T, data["y"], rcond=1e-18)[0]
    slopes = [one for one in parameters if one.keys[-1] == "b"]
    assert all(abs(least_squares[one.slot]) < one.prior.arguments[-1] for one in slopes) and slopes


def test_a_hurdle_narrows_a_tweedies_default_dispersion(plots):
    data = plots.assign(y=np.maximum(plots["x"] - plots["x"].quantile(0.2), 0))

    def prior(key, **parts):
        parameters = model_of(data, formula="y ~ w", family="tweedie", **parts)[2]
        return next(one.prior for one in parameters if one.keys[-1] == key)

    # As docs/reference/bayes.md gives them.
    assert [prior("phi").name, prior("phi", hurdle="~ 1").name] == ["cauchy", "normal"]
    assert prior("dispersion_intercept", hurdle="~ 1", dispersion="~ w").arguments[1] == 0.5


def test_the_most_particular_prior_wins_and_a_class_keeps_its_name(plots):
    priors = {"b": "normal(0, 1)", "x": "normal(0, 2)", "b_sigma": "normal(0, 3)", "sigma": "normal(0, 4)"}
    parameters = model_of(plots.assign(sigma=plots["plot"]), formula="size ~ w + x + sigma", priors=priors)[2]
    assert [one.prior.arguments[-1] for one in parameters[1:]] == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("sigam: cauchy(0, 1)", "Write `sigma`"),
        ("theta: cauchy(0, 1)", "no such parameter"),
        ("x: norml(0, 1)", "Write `normal`"),
        ("x: normal(0)", "wrong number"),
        ("x: normal(0, -1)", "above zero"),
        ("x: normal(nan, 1)", "finite"),
        ("x: normal(0, sd(x))", "not a number"),
        ("x: exponential(1)", "any sign"),
        ("sigma: lkj(1)", "correlations alone"),
        ("x: flat", "not a distribution"),
    ],
)
def test_a_faulty_prior_is_refused_with_its_line(plots, tmp_path, line, words):
    path = tmp_path / "spec.yaml"
    path.write_text(f"method: bayes\nmodels:\n  m: size ~ x\npriors:\n  b: normal(0, 1)\n  {line}\n")
    with pytest.raises(GlmflowError, match=f"(?s)line 6: .*{words}"):
        planned(path, plots)


def test_a_shared_prior_needs_only_one_model_that_uses_it(plots):
    spec = {"priors": {"x": "normal(0, 1)"}, "models": {"null": "size ~ 1", "x": "size ~ x"}}
    assert planned(spec, plots).candidates == 2


def test_a_missing_extra_gives_the_command_to_run(plots, monkeypatch):
    monkeypatch.setattr(estimator, "find_spec", lambda name: None)
    with pytest.raises(GlmflowError, match=r'pip install "glmflow\[bayes\]"'):
        planned({"models": {"m": "size ~ x"}}, plots)


def test_a_large_dredge_is_refused(plots):
    terms = " + ".join(f"I(x > {cut / 5})" for cut in range(10, 19))
    with pytest.raises(GlmflowError, match=r"(?s)512 candidates.*max_terms"):
        planned({"dredge": {"formula": f"size ~ {terms}"}}, plots)


def test_stacking_gives_each_model_the_share_of_rows_that_it_alone_predicts():
    # Maximising 3 log(w) + log(1 - w) gives w = 3 / 4; a model that is always worse gets nothing.
    pointwise = np.array([[0, 0, 0, -500.0], [-500, -500, -500, 0], [-1, -1, -1, -501]])
    assert stacking_weights(pointwise) == pytest.approx([0.75, 0.25, 0], abs=1e-6)
