"""The solver's sparse arithmetic for correlated effects, against Laplace's method with dense matrices."""

import numpy as np
import pytest
from scipy import stats

from glmflow.data.trees import Tree
from glmflow.engine.mixed.laplace import LAPLACE
from glmflow.engine.mixed.levels import ScalarEffect
from glmflow.engine.mixed.quadrature import Quadrature
from glmflow.engine.mixed.working import prepare
from glmflow.engine.model_matrix import ModelMatrix
from glmflow.engine.problem import Batch, Predictor, Problem
from glmflow.engine.random_effect import RandomEffect
from glmflow.families import FAMILIES
from glmflow.families.likelihood import Likelihood
from glmflow.families.links import LINKS
from glmflow.families.response import Response
from glmflow.language.evaluator import Evaluator
from glmflow.language.parser import parse_expression
from glmflow.language.structures import read_structure
from glmflow.language.values import Factor, Frame
from glmflow.terms.covariance.correlated import Correlated
from glmflow.terms.covariance.placement import place
from glmflow.terms.covariance.registry import checked_structure, covariance_of
from glmflow.terms.covariance.structure import Setting

ROWS = 160
RNG = np.random.default_rng(3)
X = RNG.normal(size=ROWS)
SITE, POND, TIP, OBSERVER = (RNG.permutation(ROWS) % count for count in (7, 45, 30, 5))
COLUMNS = {
    "year": RNG.integers(25, size=ROWS).astype(float),
    "hour": RNG.uniform(0, 40, ROWS),
    "x": RNG.uniform(size=45)[POND],
    "y": RNG.uniform(size=45)[POND],
    "site": Factor(SITE, tuple("abcdefg")),
    "species": Factor(TIP, tuple(f"s{tip}" for tip in range(30))),
}


def random_tree():
    parents, depths, labels = [], [], []

    def grow(parent, tips):
        parents.append(parent)
        depths.append(0 if parent < 0 else depths[parent] + RNG.exponential() * (RNG.random() > 0.15))
        labels.append(f"s{tips[0]}" if len(tips) == 1 else "")
        node = len(parents) - 1
        for part in np.split(tips, [RNG.integers(1, len(tips))]) if len(tips) > 1 else ():
            grow(node, part)

    grow(-1, np.arange(30))
    return Tree(np.array(parents), np.array(depths), labels, "tree.nwk", "")


TREE = random_tree()


def structured(text):
    call = checked_structure(read_structure(parse_expression(text)), residual=False)
    own = place(Setting(call, False, Evaluator(Frame(COLUMNS, np.arange(ROWS), "")), TREE, lambda _: True))
    return RandomEffect(own.codes, own.correlation.levels, np.ones((1, ROWS)), Correlated(own.correlation))


def grouped(codes, *slopes):
    covariance = covariance_of(1 + len(slopes), correlated=True)
    return RandomEffect(codes, codes.max() + 1, np.vstack([np.ones(ROWS), *slopes]), covariance)


EFFECTS = {
    "series": (structured("ar1(year | site)"),),
    "uneven, crossed": (grouped(OBSERVER), structured("ar1(hour)"), grouped(SITE, X)),
    "places": (structured("spatial(x, y)"), grouped(POND)),
    "surveys": (structured('spatial(x, y | site, kind = "matern")'), grouped(SITE)),
    "places in time": (structured('spatial(x, y, kind = "spherical")'), structured("ar1(year)")),
    "tree": (structured("phylo(species)"), grouped(TIP)),
}


def working_model(name, family):
    likelihood = Likelihood(FAMILIES[family](), LINKS[FAMILIES[family].links[0]])
    y = np.random.default_rng(1).poisson(np.exp(1 + X / 3 + np.sin(SITE))).astype(float)
    own = (Predictor.own(ROWS, 2),) * len(likelihood.family.parts)
    mean = Predictor(ModelMatrix(np.array([np.ones(ROWS), X])))
    problem = Problem(likelihood, Response(y), (mean, *own), random=EFFECTS[name])
    return prepare(problem, Batch(np.ones((1, problem.size), bool)), np.zeros((1, 0), bool), False)


def evaluated(model, x, integrator=LAPLACE):
    start, members = np.zeros((len(x), model.structure.size)), np.zeros(len(x), np.intp)
    return integrator.evaluate(model, x, members, start=start, tolerance=1e-18, hessian=True)


def covariance_of_rows(problem, x):
    total = 0
    for effect, slots in zip(problem.random, problem.random_slots, strict=True):
        among = np.eye(effect.levels)
        if (correlation := effect.correlation) is not None:
            among = correlation.between(float(effect.covariance.t(x[slots])), correlation.sites)
        loadings = effect.loadings(x[slots])
        total = total + loadings.T @ loadings * among[np.ix_(effect.codes, effect.codes)]
    return total


@pytest.mark.parametrize("name", EFFECTS)
def test_the_likelihood_of_a_normal_model_is_that_of_its_covariance_matrix(name):
    working = working_model(name, "gaussian")
    x = np.random.default_rng(2).uniform(0.3, 0.8, (1, working.model.size))
    problem, given = working.given, working.reparameterisation.to_original @ x[0]
    covariance = covariance_of_rows(problem, given) + np.exp(2 * given[2]) * np.eye(ROWS)
    expected = stats.multivariate_normal(problem.mean.at(given), covariance).logpdf(problem.y.values)
    assert evaluated(working.model, x).value[0] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("family", "rule"), [("negbin", "laplace"), ("gaussian", "reml"), ("poisson", "quadrature")]
)
@pytest.mark.parametrize("name", EFFECTS)
def test_the_gradient_and_the_movement_of_the_modes_are_those_of_differences(name, family, rule):
    working = working_model(name, family)
    model = working.restricted() if rule == "reml" else working.model
    plain = [t for t in range(len(EFFECTS[name])) if t not in model.correlated]
    integrator = Quadrature(ScalarEffect(plain[0], 0), 15) if rule == "quadrature" and plain else LAPLACE
    x = np.random.default_rng(2).uniform(0.3, 0.8, (1, model.size))
    steps = 1e-4 * np.eye(model.size)
    here, ahead, behind = (evaluated(model, at, integrator) for at in (x, x + steps, x - steps))
    np.testing.assert_allclose(here.gradient[0], (ahead.value - behind.value) / 2e-4, rtol=1e-3, atol=1e-3)
    np.testing.assert_allclose(here.mode_jacobian[0], (ahead.modes - behind.modes) / 2e-4, atol=2e-3)
