"""Large linear mixed models by interpolation, beside the same models by a factorisation at every point."""

from dataclasses import replace

import numpy as np
import pytest

from glmflow.engine.mixed import shared_products
from glmflow.engine.mixed.fit import fit_mixed
from glmflow.engine.model_matrix import ModelMatrix
from glmflow.engine.polynomial import interpolate
from glmflow.engine.problem import Batch, Predictor, Problem
from glmflow.engine.random_effect import RandomEffect
from glmflow.engine.small_sample.reml import fit_reml
from glmflow.families import FAMILIES
from glmflow.families.likelihood import Likelihood
from glmflow.families.links import LINKS
from glmflow.families.response import Response
from glmflow.terms.covariance.registry import covariance_of

ROWS = 1500


def crossed_problem(family, slopes):
    rng = np.random.default_rng(3)
    x = rng.normal(size=(3, ROWS)) + np.array([[0], [50], [0]])
    g, h = rng.integers(60, size=ROWS), rng.integers(40, size=ROWS)
    offset, precision = rng.normal(size=ROWS), rng.uniform(0.5, 2, ROWS)
    y = 2 * x[0] + 0.1 * x[1] + offset + rng.normal(size=ROWS) / np.sqrt(precision)
    y += rng.normal(size=60)[g] * (1 + slopes * x[2]) + 0.6 * rng.normal(size=40)[h]
    ones = np.ones((1, ROWS))
    of_g = np.vstack([ones, 10 * x[2:]]) if slopes else ones
    return Problem(
        Likelihood(FAMILIES[family](), LINKS["identity"]),
        Response(np.exp(y) if family == "lognormal" else y, precision=precision),
        (Predictor(ModelMatrix(np.vstack([ones, x, 2 * x[2:]])), 0, offset), Predictor.own(ROWS, 5)),
        weights=rng.integers(1, 3, ROWS).astype(float),
        random=(
            RandomEffect(h, 40, ones, covariance_of(1, correlated=False)),
            RandomEffect(g, 60, of_g, covariance_of(len(of_g), correlated=False)),
        ),
    )


def both_fits(problem):
    """The whole pool, with an aliased column; a near subset; a far one; and one with a slope held."""
    masks = np.ones((4, problem.size), bool)
    masks[1, 2:4] = masks[2, 1] = masks[3, 2] = False
    held = np.zeros(masks.shape)
    held[3, 2] = 0.15
    by_ml = fit_mixed(problem, Batch(masks, held), roots=True)
    with np.errstate(all="ignore"):
        return by_ml, fit_reml(problem, Batch(by_ml.masks, held, by_ml.coefficients))


@pytest.mark.parametrize(("family", "slopes"), [("gaussian", False), ("lognormal", True)])
def test_interpolation_gives_the_fits_of_exact_factorisations(family, slopes, monkeypatch):
    problem = crossed_problem(family, slopes)
    exact = both_fits(problem)
    assert shared_products.shared_products(problem) is None
    monkeypatch.setattr(shared_products, "MANY_ROWS", ROWS)
    problem = replace(problem)
    assert shared_products.shared_products(problem) is not None
    for ours, theirs in zip(both_fits(problem), exact, strict=True):
        assert (ours.endings == theirs.endings).all()
        np.testing.assert_allclose(ours.loglik, theirs.loglik, atol=1e-4, rtol=0)
        np.testing.assert_allclose(ours.coefficients, theirs.coefficients, atol=2e-4)
        np.testing.assert_allclose(ours.variances, theirs.variances, rtol=2e-3)
        np.testing.assert_allclose(ours.satterthwaite.df, theirs.satterthwaite.df, rtol=2e-3)


def test_a_polynomial_is_within_its_tolerance_or_absent():
    def smooth(point):
        return np.array([np.log1p(np.exp(0.3 * point[0] - 0.2 * point[1]))])

    polynomial = interpolate(smooth, 2, np.array([1e-6]))
    points = np.random.default_rng(0).uniform(-1, 1, (50, 2))
    np.testing.assert_allclose(polynomial.values(points), [smooth(one) for one in points], atol=3e-6, rtol=0)
    assert interpolate(lambda point: np.abs(point[:1] - 0.2), 2, np.array([1e-6])) is None
