"""A linear change of variables under which a posterior is near a standard normal, so NUTS needs few steps."""

from dataclasses import dataclass

import numpy as np

from glmflow.arrays import Array
from glmflow.engine.problem import Batch
from glmflow.engine.starts import guesses, inside_range, nearest_coefficients
from glmflow.estimators.bayes.density import Density, unpenalised
from glmflow.estimators.bayes.latent import OneEffect

MOST_DENSE = 200  # past this many variables, a full matrix costs more than the steps that it saves
DIFFERENCE_STEP = 1e-4  # of the central differences of the gradient
PASSES = 3  # each finds the mode again, under better approximations of the latent terms
LEAST_CURVATURE = 0.05  # in units in which the last pass found a curvature of 1


@dataclass(frozen=True, eq=False)
class Whitening:
    """theta = centre + root @ v. The root's first columns are `dense`, and the rest of it is the identity."""

    density: Density
    centre: Array
    dense: Array

    def vectors(self, v: Array) -> Array:
        """theta for each v. Both are (..., size)."""
        width = self.dense.shape[1]
        if width == len(self.centre):
            return np.asarray(self.centre + v.dot(self.dense.T))
        theta = self.centre + v[..., :width].dot(self.dense.T)
        theta[..., width:] += v[..., width:]
        return np.asarray(theta)

    def __call__(self, v: Array) -> tuple[float, Array]:
        """The log posterior at `v`, and its gradient by `v`."""
        value, gradient = self.density(self.vectors(v))
        gradient[: self.dense.shape[1]] = gradient.dot(self.dense)
        return value, gradient

    def hessian_times(self, v: Array, direction: Array) -> Array:
        """The Hessian of the negative log posterior at `v`, times `direction`, by central differences."""
        step = DIFFERENCE_STEP / (np.linalg.norm(direction) or 1)
        _, behind = self(v - step * direction)
        _, ahead = self(v + step * direction)
        return np.asarray((behind - ahead) / (2 * step))


def whiten(density: Density) -> Whitening | None:
    """Centred on the posterior mode, and scaled by its curvature. None if no start has any density."""
    start = _start(density)
    if start is None:
        return None
    _approximate_latents(density, start, zero_score=True)
    whitening = Whitening(density, start, _initial_root(density, start))
    for _ in range(PASSES):
        mode = _mode(whitening)
        _approximate_latents(density, mode)
        whitening = _rescaled(Whitening(density, mode, whitening.dense))
    return whitening


def _start(density: Density) -> Array | None:
    problem = density.problem
    batch = Batch(unpenalised(problem, density.mask)[None])
    starts = [nearest_coefficients(problem, batch, guess) for guess in guesses(problem, batch)]
    if problem.likelihood.side:
        starts.append(inside_range(problem, batch, starts[0], np.zeros(1, np.intp)))
    zeros = np.zeros(len(problem.y))
    for x in starts:
        theta = density.vector_of(x[0])
        for latent in density.latents:
            theta[latent.spread] = latent.starting_spread(problem.likelihood.unit(problem.y) / 2)
            latent.approximate(theta, np.zeros(latent.size), score=zeros, information=zeros)
        if np.isfinite(density(theta)[0]):
            return theta
    return None


def _row_derivatives(density: Density, etas: list[Array]) -> tuple[Array, list[Array]]:
    """Each row's score for the mean's predictor, and its information about every predictor."""
    problem = density.problem
    weights = np.ones(len(problem.y)) if problem.weights is None else problem.weights
    _, first, second = problem.likelihood.derivatives(problem.y, *etas)
    return first[0] * weights, [np.abs(second[k, k]) * weights for k in range(len(etas))]


def _approximate_latents(density: Density, theta: Array, zero_score: bool = False) -> None:
    """Expand the log-likelihood in each latent term at `theta`; with `zero_score`, by curvature alone."""
    etas, terms = density.etas(density.in_order(theta))
    score, (information, *_) = _row_derivatives(density, etas)
    before = etas[0] - sum(term.zu for term in terms)
    for latent, term in zip(density.latents, terms, strict=True):
        latent.expand_about([before, *etas[1:]])
        before = before + term.zu
    finer: list[OneEffect] = []
    finest_first = sorted(zip(density.latents, terms, strict=True), key=lambda pair: -pair[0].levels)
    for latent, term in finest_first:
        own = information
        if isinstance(latent, OneEffect) and latent.column is None:
            # A site's rows say less of it once its plots have intercepts of their own.
            for other in finer:
                own = own * (1 - other.absorbed(theta, latent.codes, own))
            finer.append(latent)
        latent.approximate(theta, term.u, 0 * score if zero_score else score, own)


def _initial_root(density: Density, theta: Array) -> Array:
    """(size, dense variables), from each predictor's own information and the priors' curvature."""
    count = len(density.priors)
    values = density.in_order(theta)
    etas, _ = density.etas(values)
    _, informations = _row_derivatives(density, etas)
    root = np.eye(density.size, max(count, min(density.size, MOST_DENSE)))
    for (place, columns, _), information in zip(density.predictors, informations, strict=True):
        if columns is None:
            root[place, place] = 1 / np.sqrt(1 + information.sum())
        elif len(columns):
            weighted = columns * np.sqrt(information.mean())
            steps = 1 / np.linalg.norm(weighted, axis=1)
            prior_curvatures = [
                abs(prior(x - step)[1] - prior(x + step)[1]) / (2 * step)
                for prior, x, step in zip(density.priors[place], values[place], steps, strict=True)
            ]
            augmented = np.r_[weighted.T, np.diag(np.sqrt(prior_curvatures))]
            root[place, place] = np.linalg.inv(np.linalg.qr(augmented, "r"))
    return root


def _mode(whitening: Whitening) -> Array:
    from scipy.optimize import minimize

    def loss(v: Array) -> tuple[float, Array]:
        value, gradient = whitening(v)
        return -value, -gradient

    start = np.zeros(len(whitening.centre))
    options = {"gtol": 0.01, "maxiter": 100}
    found = minimize(
        loss, start, jac=True, hessp=whitening.hessian_times, method="trust-ncg", options=options
    )
    return whitening.vectors(found.x)


def _rescaled(whitening: Whitening) -> Whitening:
    """The dense variables get a unit covariance, and the others follow their conditional means."""
    from scipy.sparse.linalg import LinearOperator, cg

    size, width = whitening.dense.shape
    zero = np.zeros(size)
    directions = np.eye(width, size)

    def among_others(others: Array) -> Array:
        return whitening.hessian_times(zero, np.r_[zero[:width], others])[width:]

    if size > width:
        operator = LinearOperator((size - width, size - width), among_others, dtype=float)
        for direction in directions:
            coupling = whitening.hessian_times(zero, direction)[width:]
            direction[width:] = -cg(operator, coupling, rtol=1e-4, atol=1e-3, maxiter=30)[0]
    products = np.array([whitening.hessian_times(zero, direction) for direction in directions])
    schur_complement = directions @ products.T
    if not np.isfinite(schur_complement).all():
        return whitening
    eigenvalues, eigenvectors = np.linalg.eigh((schur_complement + schur_complement.T) / 2)
    curvatures = np.maximum(np.abs(eigenvalues), LEAST_CURVATURE)
    # The symmetric root keeps each variable near itself, so the sampler's own diagonal scaling still helps.
    root = eigenvectors / np.sqrt(curvatures) @ eigenvectors.T
    unshifted = Whitening(whitening.density, zero, whitening.dense)
    dense = unshifted.vectors(root @ directions).T.copy()
    return Whitening(whitening.density, whitening.centre, dense)
