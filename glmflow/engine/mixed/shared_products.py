"""What all the models of a large linear mixed problem need from H, as polynomials in the variances.

The rows' covariance is sigma^2 V, where V depends only on t, the logarithms of the effects' standard
deviations over sigma. Let U be an orthonormal basis of the pool's columns and the response. The likelihood
of every subset, restricted or not, follows from log det(V) and U'V^-1 U. With many rows the maxima of most
subsets lie close together in t, so one set of factorisations around the largest model's serves them all.
"""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from glmflow.arrays import Array
from glmflow.engine.aliasing import drop_aliased
from glmflow.engine.linalg import LARGE
from glmflow.engine.mixed.laplace import LAPLACE
from glmflow.engine.mixed.model import JointDensity, MixedModel
from glmflow.engine.mixed.search import MarginalSearch
from glmflow.engine.mixed.starts import NEAR_ZERO, fresh_state
from glmflow.engine.mixed.structure import border_size
from glmflow.engine.mixed.working import WorkingModel, prepare
from glmflow.engine.polynomial import Polynomial, interpolate
from glmflow.engine.problem import Batch, Problem

MANY_ROWS = 20_000  # with fewer, and a small border, a likelihood costs less than the calls around it
MOST_VARIANCES = 3  # one more would double the factorisations
MOST_COLUMNS = 50  # each factorisation solves for them all

REACH = 0.1  # in each t: a wider cube holds more maxima, and takes a higher degree
TOLERANCE = 2e-4  # of the deviance, at the cube's edge
CENTRE_EVALUATIONS = 12
CENTRE_STEP = 0.1  # relative: a search that takes no longer step ends well inside the cube


class SharedProducts(NamedTuple):
    """Rows are in the order of the problem's structure, and V is scaled by their weights."""

    centre: Array  # t, at the middle of the cube
    basis: Array  # U' (columns, rows), times the root of each row's weight
    polynomial: Polynomial  # of (t - centre) / REACH: log det(V), then U'V^-1 U by rows


_MADE: WeakKeyDictionary[Problem, SharedProducts | None] = WeakKeyDictionary()


def shared_products(problem: Problem) -> SharedProducts | None:
    """Of a linear mixed problem with one sigma, where they pay. They follow from the problem alone."""
    if problem not in _MADE:
        _MADE[problem] = _interpolated(problem) if _pays(problem) else None
    return _MADE[problem]


def _pays(problem: Problem) -> bool:
    if problem.penalties or not 1 < len(problem.mean.columns) <= MOST_COLUMNS:
        return False
    if any(effect.correlation or not effect.covariance.scales.all() for effect in problem.random):
        return False
    is_large = len(problem.y) >= MANY_ROWS or border_size(problem.random) >= LARGE
    return is_large and 0 < problem.size - problem.fixed_size <= MOST_VARIANCES


def _interpolated(problem: Problem) -> SharedProducts | None:
    masks, ill_conditioned = drop_aliased(problem, np.ones((1, problem.size), bool))
    working = prepare(problem, Batch(masks), np.zeros((1, 0), bool), bool(ill_conditioned[0]))
    model = working.model
    x = _near_maximum(model)
    if x is None:
        return None
    weights = row_weights(model)
    basis = np.linalg.qr((columns_and_response(model) * np.sqrt(weights)).T)[0].T * np.sqrt(weights)
    theta, only = slice(model.problem.size, None), np.arange(1)
    ratios = np.abs(x[0, theta]) * np.exp(-log_sigmas(model, x)[0])
    by_term = [term.z_transpose_times(basis[None]) for term in model.terms]

    def products_at(point: Array) -> Array:
        at = np.zeros(x.shape)
        at[0, theta] = ratios * np.exp(REACH * point)
        joint = JointDensity(model, at, only)
        cholesky = joint.cholesky(weights[None])
        overlaps = joint.lambda_transpose_times(by_term)
        gram = np.eye(len(basis)) - overlaps[0] @ cholesky.solve(overlaps)[0].T  # Woodbury's identity
        return np.append(cholesky.log_determinant, gram)

    # An error in the response's own entry counts once for each row. Other entries weigh changes to beta.
    middle = products_at(np.zeros(len(ratios)))
    sizes = np.sqrt(middle[1:].reshape(len(basis), -1).diagonal())
    sizes[-1] /= np.sqrt(len(weights))
    tolerances = TOLERANCE * np.r_[1, np.outer(sizes, sizes).ravel()]
    polynomial = interpolate(
        lambda point: products_at(point) if point.any() else middle, len(ratios), tolerances
    )
    if polynomial is None:
        return None
    return SharedProducts(np.log(ratios * theta_units(working)), basis, polynomial)


def _near_maximum(model: MixedModel) -> Array | None:
    """(1, parameters) of the only member. None if a variance is near zero, where t has no maximum."""
    only = np.arange(1)
    state = fresh_state(model, only)
    MarginalSearch(model, LAPLACE, state, only).approach(CENTRE_STEP, CENTRE_EVALUATIONS)
    is_sound = state.converged[0] and np.abs(state.estimate[0, model.scales]).min() > NEAR_ZERO
    return state.estimate if is_sound else None


def row_weights(model: MixedModel) -> Array:
    """Each row's precision where sigma is 1, times its prior weight."""
    problem = model.problem
    weights = np.ones(len(problem.y)) if problem.weights is None else problem.weights
    return weights if problem.y.precision is None else weights * problem.y.precision


def columns_and_response(model: MixedModel) -> Array:
    """(columns + 1, rows): the mean's working columns, and the response less its offset."""
    problem = model.problem
    target = problem.likelihood.family.least_squares_target(problem.y)
    assert target is not None
    offset = 0 if problem.mean.offset is None else problem.mean.offset
    return np.vstack([problem.mean.columns.values, target - offset])


def log_sigmas(model: MixedModel, x: Array) -> Array:
    return model.problem.predictors[1].at(x)[:, 0]


def theta_units(working: WorkingModel) -> Array:
    """What takes each working theta to a standard deviation in the data's own units."""
    return working.reparameterisation.to_original.diagonal()[working.model.problem.size :]
