"""Upper bounds on a GLM's likelihood under its canonical link, at a small share of the cost of a fit.

A row's log density is w (y eta - b(eta)) + c, and b(eta) >= m eta - b*(m) for any mean m, where b* is the
convex conjugate of b. If X' w (y - m) = 0, the coefficients drop out of the sum, and so no model with the
columns X has a log-likelihood above sum w ((y - m) offset + b*(m)) + c. This is Fenchel's duality (Boyd &
Vandenberghe 2004, Convex Optimization, section 5.7). One step of IRLS gives such an m, close to the best.
"""

from collections.abc import Callable

import numpy as np

from glmflow.arrays import Array, slices
from glmflow.engine.fits import Ending
from glmflow.engine.objective import TILE_CELLS
from glmflow.engine.problem import Problem
from glmflow.families.links import from_scale
from glmflow.search.quadratic import Quadratic, droppable_slots
from glmflow.search.space import SubsetSpace

FARTHEST_ETA = 30  # past it, a probability rounds to 1


def _poisson_conjugate(m: Array) -> Array:
    values = np.log(m)
    values -= 1
    values *= m
    return values


def _binomial_conjugate(m: Array) -> Array:
    rest = 1 - m
    values = np.log(m)
    values *= m
    rest *= np.log(rest)
    values += rest
    return values


# By the canonical link: the variance function, and b*.
CANONICAL: dict[str, tuple[Callable[[Array], Array], Callable[[Array], Array]]] = {
    "log": (lambda m: m, _poisson_conjugate),
    "logit": (lambda m: m * (1 - m), _binomial_conjugate),
}


def is_canonical(problem: Problem) -> bool:
    """Whether the score is w (y - mean) and the curvature w V(mean), with a w that stays as eta moves."""
    link = problem.likelihood.link.name
    is_simple = problem.plain and len(problem.predictors) == 1 and not problem.penalised
    if not (is_simple and link in CANONICAL and link == problem.likelihood.family.scale):
        return False
    eta = np.broadcast_to([[-1.0], [0.5]], (2, len(problem.y)))
    mean = from_scale(problem.likelihood.family.scale, eta)
    _, (score,), second = problem.likelihood.derivatives(problem.y, eta)
    w = -second[0, 0] / CANONICAL[link][0](mean)
    return bool(np.allclose(w[0], w[1]) and np.allclose(score, w * (problem.y.observed - mean)))


def has_dual_bound(space: SubsetSpace) -> bool:
    if not (space.block.rows_are_independent and is_canonical(space.problem)):
        return False
    whole = space.whole
    return bool(whole.endings[0] == Ending.CONVERGED) and is_within_range(
        space.problem, whole.coefficients[0]
    )


def is_within_range(problem: Problem, anchor: Array) -> bool:
    return bool(np.abs(problem.mean.at(anchor)).max() < FARTHEST_ETA)


class DualBound:
    """From IRLS's `quadratic` about the coefficients `anchor`. Bounds are tightest for subsets near it."""

    def __init__(self, space: SubsetSpace, anchor: Array) -> None:
        problem = space.problem
        variance, self._conjugate = CANONICAL[problem.likelihood.link.name]
        offset = np.zeros(len(problem.y)) if problem.mean.offset is None else problem.mean.offset
        eta = problem.mean.at(anchor)
        mean = from_scale(problem.likelihood.family.scale, eta)
        loglik, (score,), second = problem.likelihood.derivatives(problem.y, eta)
        weights = np.ones(len(eta)) if problem.weights is None else problem.weights
        root_information = np.sqrt(-weights * second[0, 0])
        self._w = root_information**2 / variance(mean)

        slots, owners = droppable_slots(space)
        always = np.setdiff1d(np.flatnonzero(space.whole.masks[0]), slots)
        Q, R = np.linalg.qr((problem.mean.columns.values[np.r_[always, slots]] * root_information).T)
        step = Q.T @ (weights * score / root_information)
        own = slice(len(always), None)
        root = np.linalg.inv(R[own, own])
        top = float(weights @ loglik + step @ step / 2)
        self.quadratic = Quadratic.of(anchor[slots] + root @ step[own], root @ root.T, owners, top)

        # m is linear in the quadratic's coordinates.
        to_mean = root_information / self._w
        self._slopes = (Q[:, own] @ R[own, own] @ self.quadratic.unwhitening).T * to_mean
        self._at_top = mean + to_mean * (Q @ step)
        self._offset = self._w * offset
        at_anchor = weights * score @ (eta - offset) + self._w @ self._conjugate(mean) - self._offset @ mean
        self._constant = weights @ loglik - at_anchor

    @np.errstate(all="ignore")
    def logliks(self, b: Array) -> Array:
        """For the quadratic's maxima `b` of some subsets. NaN where a mean has left its range."""
        bounds = np.empty(len(b))
        for run in slices(len(b), TILE_CELLS // len(self._w)):
            m = (b[run] - self.quadratic.b) @ self._slopes
            m += self._at_top
            bounds[run] = self._conjugate(m) @ self._w - m @ self._offset
        return np.asarray(bounds + self._constant)
