"""The likelihood of a large linear mixed model from its `SharedProducts`, with no pass over the rows.

With c the coordinates of the residuals in U, G = U'V^-1 U and N the weighted count of rows,

    L = constant - N log(sigma) - log det(V) / 2 - c'Gc / (2 sigma^2)

REML takes c at the best beta, and subtracts half the log determinant of beta's information.
"""

from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.engine.linalg import diagonals, inverse_root, solve
from glmflow.engine.mixed.integrator import Marginal
from glmflow.engine.mixed.laplace import LAPLACE, Laplace
from glmflow.engine.mixed.model import MixedModel
from glmflow.engine.mixed.shared_products import (
    REACH,
    SharedProducts,
    columns_and_response,
    log_sigmas,
    shared_products,
    theta_units,
)
from glmflow.engine.mixed.state import SearchState
from glmflow.engine.mixed.working import WorkingModel

DIFFERENCE = 1e-5  # in each working parameter of spread, to either side, for the Hessian


class _Point(NamedTuple):
    value: Array
    gradient: Array
    information: Array  # (members, columns, columns): beta's
    root: Array  # of its inverse, in the columns that a member estimates
    to_best: Array  # (members, columns): from beta to its best value


class Interpolated(Laplace):
    """Exact outside the products' cube. Inside it, the modes of the random effects are left at zero."""

    def __init__(self, working: WorkingModel, products: SharedProducts) -> None:
        problem = working.model.problem
        self.polynomial = products.polynomial
        self.centre = products.centre - np.log(theta_units(working))
        rows = columns_and_response(working.model)
        coordinates = products.basis @ rows.T
        self.columns, self.response = coordinates[:, :-1], coordinates[:, -1]
        weights = np.ones(len(problem.y)) if problem.weights is None else problem.weights
        self.count = weights.sum()
        target = problem.likelihood.family.least_squares_target(problem.y)
        assert target is not None
        self.constant = weights @ problem.likelihood.family.loglik(problem.y, target, np.zeros(1))

    def first_state(self, model: MixedModel, members: Index) -> SearchState:
        """Each member's maximum at the cube's centre. It must estimate all its variances."""
        x = model.batch.take(members).fixed_values()
        theta = slice(model.problem.size, None)
        x[:, theta] = np.exp(self.centre)
        x[:, model.in_mean] += self._at(model, x, members).to_best
        gram = self.polynomial.values(np.zeros((1, len(self.centre))))[0, 1:].reshape(len(self.response), -1)
        residuals = self.response - x[:, model.in_mean] @ self.columns.T
        sigmas = np.sqrt(np.vecdot(residuals @ gram, residuals) / self.count)[:, None]
        x[:, model.problem.predictors[1].slots] = np.log(sigmas)
        x[:, theta] *= sigmas
        return SearchState.starting(model, x)

    def evaluate(
        self, model: MixedModel, x: Array, members: Index, *, start: Array, tolerance: float, hessian: bool
    ) -> Marginal:
        inside = (np.abs(self._points(model, x)) <= 1).all(axis=1)
        parts = [self._inside(model, x[inside], members[inside], hessian)] if inside.any() else []
        if not inside.all():
            x, members, start = x[~inside], members[~inside], start[~inside]
            parts.append(
                super().evaluate(model, x, members, start=start, tolerance=tolerance, hessian=hessian)
            )
        places = np.argsort(np.argsort(~inside, kind="stable"))
        return Marginal._make(np.concatenate(own)[places] for own in zip(*parts, strict=True))

    def _points(self, model: MixedModel, x: Array) -> Array:
        t = np.log(np.abs(x[:, model.problem.size :])) - log_sigmas(model, x)[:, None]
        return np.asarray((t - self.centre) / REACH)

    def _inside(self, model: MixedModel, x: Array, members: Index, hessian: bool) -> Marginal:
        here = self._at(model, x, members)
        is_restricted = model.flat is not None
        modes, no_shift = np.zeros((len(x), model.structure.size)), np.zeros((len(x), model.dense))
        if is_restricted:
            modes[:, model.dense_span] = here.to_best
        if not hessian:
            empty = np.zeros((len(x), 0, 0))
            return Marginal(here.value, here.gradient, modes, no_shift, empty, empty, empty)
        mean = model.problem.mean.slots
        negative_hessian = np.zeros((len(x), model.size, model.size))
        negative_hessian[:, mean, mean] = here.information
        mode_jacobian = np.zeros((len(x), model.size, model.structure.size))
        for slot in range(mean.stop, model.size):
            move = DIFFERENCE * (np.arange(model.size) == slot)
            above, below = self._at(model, x + move, members), self._at(model, x - move, members)
            fall = (below.gradient - above.gradient) / (2 * DIFFERENCE)
            negative_hessian[:, slot] = negative_hessian[:, :, slot] = fall
            if is_restricted:
                mode_jacobian[:, slot, model.dense_span] = (above.to_best - below.to_best) / (2 * DIFFERENCE)
        dense_root = here.root if is_restricted else np.zeros((len(x), 0, 0))
        return Marginal(
            here.value, here.gradient, modes, no_shift, negative_hessian, mode_jacobian, dense_root
        )

    def _at(self, model: MixedModel, x: Array, members: Index) -> _Point:
        mean, theta, width = model.problem.mean.slots, slice(model.problem.size, None), len(self.response)
        points, log_sigma = self._points(model, x), log_sigmas(model, x)
        values, slopes = self.polynomial.values(points), self.polynomial.slopes(points) / REACH
        precision = np.exp(-2 * log_sigma)[:, None, None]
        gram = values[:, 1:].reshape(len(x), width, width) * precision
        gram_slopes = slopes[..., 1:].reshape(len(x), -1, width, width) * precision[:, None]

        free = model.batch.masks[members, mean] if model.flat is None else model.flat[members]
        information = self.columns.T @ gram @ self.columns
        root = inverse_root(information, free)[0]
        residuals = self.response - x[:, mean] @ self.columns.T
        to_best = solve(root, np.matvec(gram, residuals) @ self.columns)
        value = self.constant - self.count * log_sigma - values[:, 0] / 2
        if model.flat is not None:
            residuals -= to_best @ self.columns.T
        # The value's part that is quadratic is minus half the trace of `gram` times `scatter`.
        scatter = residuals[:, :, None] * residuals[:, None]
        value -= np.sum(gram * scatter, axis=(1, 2)) / 2
        if model.flat is not None:
            value += np.log(np.where(free, np.abs(diagonals(root)), 1)).sum(axis=1)
            spread = self.columns @ root
            scatter += spread @ spread.mT

        by_t = -(slopes[..., 0] + np.sum(gram_slopes * scatter[:, None], axis=(2, 3))) / 2
        by_log_sigma = np.sum(gram * scatter, axis=(1, 2)) - self.count - by_t.sum(axis=1)
        gradient = np.zeros(x.shape)
        gradient[:, mean] = np.matvec(gram, residuals) @ self.columns
        gradient[:, model.problem.predictors[1].slots] = by_log_sigma[:, None]
        gradient[:, theta] = by_t / x[:, theta]
        return _Point(value, gradient, information, root, to_best)


def laplace_for(working: WorkingModel) -> Laplace:
    """Laplace's method, by interpolation where that pays. It serves the model and its restricted form."""
    model, batch = working.model, working.model.batch
    shares_rows = batch.weights is None and batch.responses is None
    if not (model.only_sigma and shares_rows and batch.masks[:, ~model.in_mean].all()):
        return LAPLACE
    has_sigma = len(model.problem.predictors[1].columns) > 0
    products = shared_products(working.given) if has_sigma else None
    return LAPLACE if products is None else Interpolated(working, products)
