from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from glmflow.engine.fits import Ending
from glmflow.engine.mixed import cholesky, structure
from glmflow.engine.mixed.fit import fit_mixed
from glmflow.engine.mixed.laplace import LAPLACE
from glmflow.engine.mixed.levels import ScalarEffect
from glmflow.engine.mixed.quadrature import Quadrature
from glmflow.engine.mixed.smooths import held_smooths
from glmflow.engine.mixed.working import prepare
from glmflow.engine.model_matrix import ModelMatrix
from glmflow.engine.penalties import Penalty
from glmflow.engine.problem import Batch, Predictor, Problem
from glmflow.engine.random_effect import RandomEffect
from glmflow.families import FAMILIES
from glmflow.families.likelihood import Likelihood
from glmflow.families.links import LINKS
from glmflow.families.response import Response
from glmflow.families.zeros import Hurdle, Inflated
from glmflow.terms.covariance.registry import covariance_of

ROWS = 180
RNG = np.random.default_rng(5)
X = RNG.normal(size=(3, ROWS))
CURVE = np.array([np.sin(2 * X[1]), np.cos(2 * X[1]) / 2, np.sin(4 * X[1]) / 4])
CURVE -= CURVE.mean(axis=1, keepdims=True)
PLOT, YEAR, OBSERVER = (RNG.permutation(ROWS) % count for count in (24, 5, 7))
SITE = PLOT % 8


def effect(codes, *slopes, correlated=True):
    return RandomEffect(
        codes,
        codes.max() + 1,
        np.vstack([np.ones(ROWS), *slopes]),
        covariance_of(1 + len(slopes), correlated=correlated),
    )


STRUCTURES = {
    "intercept": (effect(PLOT),),
    "slope": (effect(PLOT, X[0] + 3),),
    "independent": (effect(PLOT, X[0], correlated=False),),
    "nested": (effect(SITE, X[0]), effect(PLOT), effect(SITE % 4)),
    "crossed": (effect(YEAR, X[0]), effect(PLOT, X[2]), effect(OBSERVER), effect(SITE)),
}
LIKELIHOODS = {
    name: Likelihood(
        kind() if kind.support.is_numeric else kind("abc", LINKS["probit"]), LINKS[kind.links[0]]
    )
    for name, kind in FAMILIES.items()
    if kind.has_likelihood and kind.has_row_distribution and name == kind.name
} | {
    "cloglog": Likelihood(FAMILIES["binomial"](), LINKS["cloglog"]),
    "inflated": Likelihood(Inflated(FAMILIES["negbin"]()), LINKS["log"]),
    "hurdle": Likelihood(Hurdle(FAMILIES["poisson"]()), LINKS["log"]),
}


def simulated(name, random=STRUCTURES["intercept"], smooth=False, seed=1):
    rng, likelihood = np.random.default_rng(seed), LIKELIHOODS[name]
    family = likelihood.family
    signal = 0.3 * X[0] + 0.6 * smooth * CURVE[0]
    for one in random:
        signal = signal + 0.4 * rng.normal(size=one.levels)[one.codes]
    eta = np.exp(signal / 3) / 4 if likelihood.side else signal + (family.scale == "log")
    own = [np.array([-1.0 if part == "zero" else 0.4 + k]) for k, part in enumerate(family.parts)]
    blank = Response(np.zeros(ROWS), np.full(ROWS, 7.0) if family.weights_are == "trials" else None)
    y = blank.with_values(family.draw(rng, blank, *likelihood.scales(eta, *own)))
    pool = ModelMatrix(np.vstack([np.ones((0 if family.intercepts else 1, ROWS)), X, CURVE[: 3 * smooth]]))
    predictors = (Predictor(pool), *(Predictor.own(ROWS, len(pool) + k) for k in range(len(own))))
    penalties = (Penalty(np.arange(len(pool) - 3, len(pool)), np.ones(3)),) * smooth
    return Problem(likelihood, y, predictors, None, random, penalties)


def whole(problem, members=1):
    return np.ones((members, problem.size), bool)


def assert_gradient_is_exact(problem, integrator=LAPLACE):
    fit, masks = fit_mixed(problem, Batch(whole(problem))), whole(problem)
    assert fit.usable.all()
    smooths = held_smooths(problem, masks)
    for columns in problem.penalised:
        masks[:, columns] = False
    model = prepare(problem, Batch(masks, start=fit.coefficients), smooths, False).model
    x = model.batch.start + np.linspace(0.02, 0.08, model.size)
    points = np.vstack([x, x + 1e-5 * np.eye(model.size), x - 1e-5 * np.eye(model.size)])
    modes = np.zeros((len(points), model.structure.size))
    with np.errstate(all="ignore"):
        found = integrator.evaluate(
            model, points, np.zeros(len(points), int), start=modes, tolerance=1e-16, hessian=False
        )
    up, down = found.value[1:].reshape(2, -1)
    differences = (up - down) / 2e-5
    np.testing.assert_allclose(found.gradient[0], differences, rtol=1e-4, atol=1e-4, equal_nan=False)


@pytest.mark.parametrize("name", LIKELIHOODS)
def test_gradient_agrees_with_differences_in_every_family(name):
    assert_gradient_is_exact(simulated(name))


@pytest.mark.parametrize("name", STRUCTURES)
def test_gradient_agrees_with_differences_in_every_structure(name):
    assert_gradient_is_exact(simulated("negbin", STRUCTURES[name], smooth=True))


@pytest.mark.parametrize("name", LIKELIHOODS)
def test_the_gradient_of_quadrature_allows_for_the_movement_of_few_nodes(name):
    assert_gradient_is_exact(simulated(name), Quadrature(ScalarEffect(0, 0), 2))


@pytest.mark.parametrize("name", STRUCTURES)
@pytest.mark.parametrize("family", ["negbin", "inflated"])
def test_the_gradient_of_quadrature_agrees_with_differences_among_other_effects(family, name):
    problem = simulated(family, STRUCTURES[name], smooth=True)
    assert_gradient_is_exact(problem, Quadrature(ScalarEffect(len(problem.random) - 1, 0), 21))


def dense_covariance(problem, x):
    covariance = np.exp(2 * x[problem.fixed_size - 1]) * np.eye(ROWS)
    for one, slots in zip(problem.random, problem.random_slots, strict=True):
        loadings = one.factor(x[slots]).T @ one.columns
        covariance += loadings.T @ loadings * (one.codes[:, None] == one.codes)
    return covariance


@pytest.mark.parametrize("name", STRUCTURES)
def test_a_linear_model_is_the_multivariate_normal_written_out(name):
    problem = simulated("gaussian", STRUCTURES[name])
    fit, pool = fit_mixed(problem, Batch(whole(problem))), problem.mean.columns.values
    x, covariance = fit.coefficients[0], dense_covariance(problem, fit.coefficients[0])
    assert fit.loglik[0] == pytest.approx(
        stats.multivariate_normal(x[:4] @ pool, covariance).logpdf(problem.y.values)
    )
    variances = np.linalg.inv(pool @ np.linalg.solve(covariance, pool.T)).diagonal()
    np.testing.assert_allclose(fit.variances[0, :4], variances, rtol=2e-3)


def test_sparse_and_dense_elimination_agree(monkeypatch):
    problem = simulated("poisson", STRUCTURES["crossed"], smooth=True)
    dense = fit_mixed(problem, Batch(whole(problem)))
    monkeypatch.setattr(structure, "PAIR_COST", 0)
    monkeypatch.setattr(cholesky, "LARGE", 1)
    copied = replace(problem, random=tuple(map(replace, problem.random)))
    assert_same(fit_mixed(copied, Batch(whole(problem))), dense)


def assert_same(a, b):
    np.testing.assert_array_equal(a.masks, b.masks)
    np.testing.assert_array_equal(a.endings, b.endings)
    np.testing.assert_allclose(a.loglik, b.loglik, atol=1e-6, rtol=0, equal_nan=False)
    np.testing.assert_allclose(a.coefficients, b.coefficients, atol=1e-4)
    np.testing.assert_allclose(a.variances, b.variances, rtol=5e-3, atol=1e-9)


@pytest.mark.parametrize("name", ["gaussian", "poisson", "inflated"])
def test_a_batch_gives_what_single_fits_give(name):
    problem = simulated(name, smooth=True)
    masks = whole(problem, 8)
    masks[:, 1:3] = [[i & 1, i & 2] for i in range(8)]
    masks[4:, 4:7] = False
    together = fit_mixed(problem, Batch(masks))
    for member in range(8):
        alone = fit_mixed(problem, Batch(masks[[member]]))
        assert_same(together.take([member]), alone)
        np.testing.assert_allclose(
            together.effective_df.smooths[[member]], alone.effective_df.smooths, atol=2e-3
        )
        np.testing.assert_allclose(together.df[[member]], alone.df, atol=5e-3)
    assert (together.df[4:] == masks[4:].sum(axis=1)).all()


def test_zero_weights_leave_groups_out_and_drop_what_only_they_identify():
    problem, kept = simulated("poisson"), SITE != 3
    pool = np.vstack([problem.mean.columns.values, ~kept])
    problem = replace(problem, predictors=(Predictor(ModelMatrix(pool)),))
    fewer = replace(
        problem,
        y=problem.y.take(kept),
        predictors=(Predictor(ModelMatrix(pool[:, kept])),),
        random=(RandomEffect(PLOT[kept], 24, np.ones((1, kept.sum())), covariance_of(1, correlated=True)),),
    )
    fits = fit_mixed(problem, Batch(whole(problem, 2), weights=np.array([kept, np.ones(ROWS)])))
    assert_same(fits.take([0]), fit_mixed(fewer, Batch(whole(problem))))
    assert_same(fits.take([1]), fit_mixed(problem, Batch(whole(problem))))


def test_each_member_may_have_its_own_response():
    problems = [simulated("negbin", seed=seed) for seed in range(3)]
    responses = np.array([one.y.values for one in problems])
    fits = fit_mixed(problems[0], Batch(whole(problems[0], 3), responses=responses))
    for member, one in enumerate(problems):
        assert_same(fits.take([member]), fit_mixed(one, Batch(whole(one))))


def test_a_held_coefficient_is_an_offset():
    problem = simulated("binomial", STRUCTURES["slope"])
    masks, held = whole(problem), np.zeros((1, problem.size))
    masks[0, 1], held[0, 1] = False, 0.2
    offset = replace(problem, predictors=(replace(problem.mean, offset=0.2 * X[0]),))
    best = fit_mixed(problem, Batch(whole(problem)))
    profiled = fit_mixed(problem, Batch(masks, held, best.coefficients), errors=False)
    assert profiled.loglik == pytest.approx(fit_mixed(offset, Batch(masks)).loglik, abs=1e-6)
    assert profiled.coefficients[0, 1] == pytest.approx(0.2)


def test_a_level_without_events_is_separated_at_the_likelihood_of_the_other_rows():
    problem, empty = simulated("poisson"), YEAR == 0
    pool = ModelMatrix(np.vstack([problem.mean.columns.values, empty]))
    problem = replace(problem, y=Response(problem.y.values * ~empty), predictors=(Predictor(pool),))
    fit = fit_mixed(problem, Batch(whole(problem)))
    others = fit_mixed(problem, Batch(whole(problem), weights=1.0 * ~empty[None]))
    assert fit.endings[0] == Ending.SEPARATED
    assert np.isinf(fit.variances[0]).tolist() == [False] * 4 + [True, False]
    assert fit.loglik == pytest.approx(others.loglik, abs=1e-6)
    np.testing.assert_allclose(fit.variances[0, :4], others.variances[0, :4], rtol=2e-3)


def test_a_negbin_without_extra_scatter_reaches_the_poisson():
    poisson = simulated("poisson")
    poisson = replace(poisson, y=Response(np.round(np.exp(1 + 0.3 * X[0] + (PLOT % 3) / 2))))
    negbin = replace(simulated("negbin"), y=poisson.y)
    fit = fit_mixed(negbin, Batch(whole(negbin)))
    assert fit.endings[0] == Ending.BOUNDARY
    assert np.isinf(fit.variances[0, 4])
    assert fit.loglik == pytest.approx(fit_mixed(poisson, Batch(whole(poisson))).loglik, abs=1e-5)


@pytest.mark.parametrize(("shift", "stretch", "trend"), [(1e6, 1, 0), (0, 1e-6, 0), (0, 1e7, 0), (0, 1, 1e4)])
def test_the_units_of_the_response_do_not_matter(shift, stretch, trend):
    problem = simulated("gaussian", STRUCTURES["slope"])
    moved = replace(problem, y=Response(shift + stretch * problem.y.values + trend * X[1]))
    usual, fit = (fit_mixed(one, Batch(whole(problem))) for one in (problem, moved))
    assert fit.endings == usual.endings
    assert fit.loglik + ROWS * np.log(stretch) == pytest.approx(usual.loglik, abs=1e-5)
    np.testing.assert_allclose(fit.satterthwaite.df[0, :4], usual.satterthwaite.df[0, :4], rtol=1e-2)


def test_groups_that_explain_everything_leave_no_maximum():
    problem = replace(simulated("gaussian"), y=Response(np.sin(PLOT)))
    assert not fit_mixed(problem, Batch(whole(problem))).usable[0]
    assert fit_mixed(replace(problem, y=Response(2 * X[0])), Batch(whole(problem))).endings[0] == Ending.EXACT


def test_slopes_that_vary_about_one_intercept_are_singular():
    problem, rng = simulated("gaussian", (effect(PLOT, X[0]),)), np.random.default_rng(2)
    noise = rng.normal(size=(6, ROWS))
    # Plots differ in their means by less than chance, so no maximum has two variances.
    noise -= 0.3 * (noise @ np.eye(24)[PLOT] / np.bincount(PLOT))[:, PLOT]
    responses = noise + 0.6 * rng.normal(size=(6, 24))[:, PLOT] * X[0]
    fits = fit_mixed(problem, Batch(whole(problem, 6), responses=responses))
    assert (fits.endings == Ending.BOUNDARY).all()
    assert not (fits.coefficients[:, -3] * fits.coefficients[:, -1]).any()


def test_a_model_may_have_no_fixed_effect():
    problem = simulated("gaussian")
    masks = whole(problem)
    masks[0, :4] = False
    fit = fit_mixed(problem, Batch(masks))
    density = stats.multivariate_normal(cov=dense_covariance(problem, fit.coefficients[0]))
    assert fit.loglik[0] == pytest.approx(density.logpdf(problem.y.values))
