from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import poisson

from glmflow.engine.fit import fit
from glmflow.engine.fits import Ending
from glmflow.engine.gam.fit import fit_smooth
from glmflow.engine.model_matrix import ModelMatrix
from glmflow.engine.penalties import Penalty
from glmflow.engine.problem import Batch, Predictor, Problem
from glmflow.families import FAMILIES
from glmflow.families.likelihood import Likelihood
from glmflow.families.links import LINKS
from glmflow.families.response import Response
from glmflow.terms.smooths.curves import build_curves
from glmflow.terms.smooths.points import distinct_points
from glmflow.terms.smooths.registry import DEFAULT_BASIS

ROWS = 120
RNG = np.random.default_rng(4)
X, W, Z = RNG.random((3, ROWS))
COUNTS = RNG.poisson(RNG.gamma(4, np.exp(1 + np.sin(6 * X) + Z) / 4, (2, ROWS))).astype(float)
COLUMNS = np.vstack(
    [
        np.ones(ROWS),
        Z,
        *(build_curves(*distinct_points(v[None]), DEFAULT_BASIS, 7).at(v[None]) for v in (X, W)),
    ]
)
SETTINGS = [("gaussian", "identity"), ("poisson", "log"), ("negbin", "log"), ("quasipoisson", "log")]


def problem_of(family, link, y=COUNTS[0], rows=slice(None), offset=None):
    kind, columns = FAMILIES[family](), COLUMNS[:, rows]
    own = [Predictor.own(columns.shape[1], len(columns) + k) for k in range(len(kind.parameters))]
    predictors = (Predictor(ModelMatrix(columns), offset=offset), *own)
    penalties = (Penalty(np.arange(3, 8), np.ones(5)), Penalty(np.arange(9, 14), np.ones(5)))
    return Problem(Likelihood(kind, LINKS[link]), Response(y[rows]), predictors, penalties=penalties)


def whole(problem, members=1):
    return np.ones((members, problem.size), bool)


def assert_alike(found, wanted, columns=slice(None)):
    assert found.endings.tolist() == wanted.endings.tolist() == [Ending.CONVERGED]
    assert found.loglik == pytest.approx(wanted.loglik, abs=1e-3)
    assert found.df == pytest.approx(wanted.df, abs=2e-3)
    assert found.coefficients[:, columns] == pytest.approx(
        wanted.coefficients[:, columns], rel=1e-3, abs=1e-3
    )
    assert found.variances[:, columns] == pytest.approx(wanted.variances[:, columns], rel=2e-3, abs=1e-5)


@pytest.mark.parametrize("setting", SETTINGS)
def test_a_member_fits_in_a_batch_as_it_does_alone(setting):
    problem = problem_of(*setting)
    masks = whole(problem, 8)
    masks[1::2, 1], masks[2:6, 2:8], masks[4:, 8:14] = False, False, False
    together = fit_smooth(problem, Batch(masks))
    for member in np.arange(8)[:, None]:
        assert_alike(together.take(member), fit_smooth(problem, Batch(masks[member])))
    assert_alike(together.take([4]), fit(problem, Batch(masks[[4]])))
    assert together.effective_df.smooths[4].tolist() == [0, 0]


@pytest.mark.parametrize("setting", SETTINGS)
def test_own_weights_responses_and_held_values_are_honoured(setting):
    problem, kept = problem_of(*setting), np.arange(ROWS) % 4 > 0
    masks = whole(problem)
    left_out = fit_smooth(problem, Batch(masks, weights=1.0 * kept[None]))
    assert_alike(left_out, fit_smooth(problem_of(*setting, rows=kept), Batch(masks)))
    simulated = fit_smooth(problem, Batch(whole(problem, 2), responses=COUNTS)).take([1])
    assert_alike(simulated, fit_smooth(problem_of(*setting, y=COUNTS[1]), Batch(masks)))
    masks[:, 1] = False
    held = fit_smooth(problem, Batch(masks, held=np.full(masks.shape, 0.7)))
    offset = fit_smooth(problem_of(*setting, offset=0.7 * Z), Batch(masks))
    assert_alike(held, offset, masks[0])


def test_a_start_does_not_change_the_fit():
    problem = problem_of("negbin", "log")
    batch = Batch(whole(problem))
    first = fit_smooth(problem, batch)
    assert_alike(fit_smooth(problem, replace(batch, start=first.coefficients)), first)


def test_a_curve_that_predicts_every_row_is_separated():
    problem = problem_of("binomial", "logit")
    problem = replace(problem, y=Response(1.0 * (np.abs(X - 0.5) < 0.2), np.ones(ROWS)))
    found = fit_smooth(problem, Batch(whole(problem)))
    assert found.endings[0] == Ending.SEPARATED
    assert found.loglik[0] == pytest.approx(0, abs=1e-6)
    assert np.isinf(found.variances).all()


@pytest.mark.parametrize(("link", "power"), [("identity", 1), ("sqrt", 2)])
def test_a_curve_may_rest_on_the_edge_of_the_links_range(link, power):
    truth = np.maximum(1 + 2 * np.sin(6 * X), 0) ** power
    problem = problem_of("poisson", link, np.random.default_rng(1).poisson(truth).astype(float))
    found = fit_smooth(problem, Batch(whole(problem)), roots=True)
    eta = problem.mean.at(found.coefficients)[0]
    assert found.endings.tolist() == [Ending.EDGE]
    assert 0 < eta.min() < 1e-3
    assert found.loglik[0] == pytest.approx(poisson.logpmf(problem.y.values, eta**power).sum())
    assert np.abs(eta**power - truth).mean() < truth.mean() / 5
    assert 5 < found.df[0] < 12
