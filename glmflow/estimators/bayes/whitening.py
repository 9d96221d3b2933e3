"""A linear change of variables under which a posterior is near a standard normal, so NUTS needs few steps."""

from dataclasses import dataclass

import numpy as np

from glmflow.arrays import Array
from glmflow.engine.problem import Batch
from glmflow.engine.starts import guesses, inside_range, nearest_coefficients
from glmflow.estimators.bayes.density import Density, unpenalised
from glmflow.estimators.bayes.latent import OneEffect

MOST_DENSE = 200  # past this many variables, a full matrix costs more than the steps that it saves
DIFFERENCE = 1e-4
PASSES = 3
LEAST_CURVATURE = 0.05  # in units in which the last pass found a curvature of 1


@dataclass(frozen=True, eq=False)
class Whitening:
    """theta = centre + root @ v. The root's first columns are `dense`, and the rest of it is the identity."""

    density: Density
    centre: Array
    dense: Array

    def vectors(self, v: Array) -> Array:
        width = self.dense.shape[1]
        if width == len(self.centre):
            return np.asarray(self.centre + v.dot(self.dense.T))
        theta = self.centre + v[..., :width].dot(self.dense.T)
        theta[..., width:] += v[..., width:]
        return np.asarray(theta)

    def __call__(self, v: Array) -> tuple[float, Array]:
        value, gradient = self.density(self.vectors(v))
        gradient[: self.dense.shape[1]] = gradient.dot(self.dense)
        return value, gradient

    def curvature_along(self, v: Array, direction: Array) -> Array:
        step = DIFFERENCE / (np.linalg.norm(direction) or 1)
        return np.asarray((self(v - step * direction)[1] - self(v + step * direction)[1]) / (2 * step))


def whiten(density: Density) -> Whitening | None:
    """Centred on the posterior mode, and scaled by its curvature. None if no start has any density."""
    start = _start(density)
    if start is None:
        return None
    _match_latents(density, start, level=True)
    whitening = Whitening(density, start, _rough_root(density, start))
    for _ in range(PASSES):
        mode = _mode(whitening)
        _match_latents(density, mode)
        whitening = _rescaled(Whitening(density, mode, whitening.dense))
    return whitening


def _start(density: Density) -> Array | None:
    problem = density.problem
    batch = Batch(unpenalised(problem, density.mask)[None])
    starts = [nearest_coefficients(problem, batch, guess) for guess in guesses(problem, batch)]
    if problem.likelihood.side:
        starts.append(inside_range(problem, batch, starts[0], np.zeros(1, np.intp)))
    for x in starts:
        theta = density.vector_of(x[0])
        for latent in density.latents:
            sds = problem.likelihood.unit(problem.y) / 2 / np.where(latent.sizes > 0, latent.sizes, 1)
            theta[latent.spread] = [(k == j) * np.log(sds[k]) for k, j in latent.entries]
            latent.match(theta, np.zeros(latent.size), *np.zeros((2, len(problem.y))))
        if np.isfinite(density(theta)[0]):
            return theta
    return None


def _row_derivatives(density: Density, etas: list[Array]) -> tuple[Array, list[Array]]:
    """Each row's score for the mean's predictor, and its information about every predictor."""
    problem = density.problem
    weights = np.ones(len(problem.y)) if problem.weights is None else problem.weights
    _, first, second = problem.likelihood.derivatives(problem.y, *etas)
    return first[0] * weights, [np.abs(second[k, k]) * weights for k in range(len(etas))]


def _match_latents(density: Density, theta: Array, level: bool = False) -> None:
    """Fit each stand-in to the likelihood at `theta`, or with `level` to its curvature alone."""
    etas, placings = density.etas(density.in_order(theta))
    score, (information, *_) = _row_derivatives(density, etas)
    finer: list[OneEffect] = []
    for latent, placed in sorted(
        zip(density.latents, placings, strict=True), key=lambda both: -both[0].levels
    ):
        own = information
        if isinstance(latent, OneEffect) and latent.column is None:
            # A site's rows say less of it once its plots have intercepts of their own.
            for other in finer:
                own = own * (1 - other.absorbed(theta, latent.codes, own))
            finer.append(latent)
        latent.match(theta, placed.u, 0 * score if level else score, own)


def _rough_root(density: Density, theta: Array) -> Array:
    """From each predictor's own information, and the priors' curvature."""
    count, values = len(density.priors), density.in_order(theta)
    informations = _row_derivatives(density, density.etas(values)[0])[1]
    root = np.eye(density.size, max(count, min(density.size, MOST_DENSE)))
    for (place, columns, _), information in zip(density.parts, informations, strict=True):
        if columns is None:
            root[place, place] = 1 / np.sqrt(1 + information.sum())
        elif len(columns):
            weighted = columns * np.sqrt(information.mean())
            steps = 1 / np.linalg.norm(weighted, axis=1)
            prior_curvatures = [
                abs(prior(x - step)[1] - prior(x + step)[1]) / (2 * step)
                for prior, x, step in zip(density.priors[place], values[place], steps, strict=True)
            ]
            root[place, place] = np.linalg.inv(
                np.linalg.qr(np.r_[weighted.T, np.diag(np.sqrt(prior_curvatures))], "r")
            )
    return root


def _mode(whitening: Whitening) -> Array:
    from scipy.optimize import minimize

    def loss(v: Array) -> tuple[float, Array]:
        value, gradient = whitening(v)
        return -value, -gradient

    start, options = np.zeros(len(whitening.centre)), {"gtol": 0.01, "maxiter": 100}
    found = minimize(
        loss, start, jac=True, hessp=whitening.curvature_along, method="trust-ncg", options=options
    )
    return whitening.vectors(found.x)


def _rescaled(whitening: Whitening) -> Whitening:
    """The dense variables get a unit covariance, and the others follow their conditional means."""
    from scipy.sparse.linalg import LinearOperator, cg

    size, width = whitening.dense.shape
    zero, directions = np.zeros(size), np.eye(width, size)

    def among_others(others: Array) -> Array:
        return whitening.curvature_along(zero, np.r_[zero[:width], others])[width:]

    if size > width:
        operator = LinearOperator((size - width, size - width), among_others, dtype=float)
        for direction in directions:
            coupling = whitening.curvature_along(zero, direction)[width:]
            direction[width:] = -cg(operator, coupling, rtol=1e-4, atol=1e-3, maxiter=30)[0]
    curvature = directions @ np.array([whitening.curvature_along(zero, one) for one in directions]).T
    if not np.isfinite(curvature).all():
        return whitening
    values, axes = np.linalg.eigh((curvature + curvature.T) / 2)
    # The symmetric root keeps each variable near itself, so the sampler's own diagonal scaling still helps.
    root = axes / np.sqrt(np.maximum(np.abs(values), LEAST_CURVATURE)) @ axes.T
    unshifted = Whitening(whitening.density, zero, whitening.dense)
    return Whitening(whitening.density, whitening.centre, unshifted.vectors(root @ directions).T.copy())
