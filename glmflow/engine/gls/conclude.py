"""From each member's maximum to its estimates, their covariance and df, and how its fit ended."""

from dataclasses import replace

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.corrected_df import ChosenSmoothness
from glmflow.engine.fits import Ending, Fits, Satterthwaite
from glmflow.engine.gls.differences import Stencil
from glmflow.engine.gls.likelihood import ProfileLikelihood, Solved
from glmflow.engine.linalg import diagonals, finite_or_zero, inverse_root, masked
from glmflow.engine.mixed.smooths import Smoothness, with_effective_df
from glmflow.engine.penalties import prior_sds

LEFT_TO_GAIN = 1e-3  # a search that stopped with less than this has reached the maximum
FLAT = 1e-4  # information, in the working parameters, that cannot be told from none
ROUNDING = 1e-7  # of the largest information, and likewise
TAKES_PART = 0.1  # the share of a flat direction that leaves a parameter without an estimate


def conclude(likelihood: ProfileLikelihood, members: Index, z: Array, on_bound: Mask) -> Fits:
    """With roots. As in nlme, the mean's covariance takes V as known, and the df allow for its estimate."""
    problem, parameters = likelihood.problem, likelihood.parameters
    mean, others = problem.mean.slots, slice(parameters.first, None)
    moving = likelihood.free[members] & ~on_bound
    stencil = Stencil(np.flatnonzero(moving.any(axis=0)), parameters.size)
    points = z[:, None] + stencil.steps * moving[:, None]
    solved = likelihood.solved(points, members, scaled=False)
    root, is_flat, is_maximum = _curvature(stencil, solved.value, moving)

    near = Solved._make(part[:, stencil.single_points] for part in solved)
    to_mean = likelihood.to_mean(members, near.sds)
    coordinates = likelihood.coordinates(members, near.roots)
    estimates = np.matvec(to_mean, coordinates)
    mean_roots = finite_or_zero(to_mean @ near.roots[..., :-1, :-1])
    natural = parameters.natural(points[:, stencil.single_points])
    signs = _signs(likelihood, natural[:, 0])
    natural_root = (signs[..., None] * stencil.slopes(natural).mT @ root)[:, : parameters.reported]

    fits = Fits.blank(len(members), problem.size, roots=True)
    assert fits.roots is not None
    fits.masks[:] = likelihood.masks[members]
    fits.masks[:, parameters.curved] = (
        likelihood.free[members, parameters.smooths] @ parameters.penalty_weights > 0
    )
    x = parameters.coefficients(signs * natural[:, 0])
    x[:, mean] = estimates[:, 0]
    fits.coefficients[:] = np.where(fits.masks, x, likelihood.held[members])
    fits.roots[:, mean, mean] = _square(mean_roots[:, 0])
    fits.roots[:, others, others] = _square(natural_root)
    fits.variances[:] = np.vecdot(fits.roots, fits.roots)
    _mark_flat(likelihood, fits, is_flat)
    fits.loglik[:] = solved.value[:, 0]
    is_singular = (on_bound | is_flat)[:, : parameters.reported].any(axis=1)
    fits.endings[:] = np.select(
        [~is_maximum, is_singular], [Ending.NOT_CONVERGED, Ending.BOUNDARY], Ending.CONVERGED
    )

    slopes = np.einsum("mkl,mkij->mlij", root, finite_or_zero(stencil.slopes(mean_roots @ mean_roots.mT)))
    fits = replace(fits, satterthwaite=_satterthwaite(fits, slopes, mean))
    if not near.sds.shape[2]:
        return with_effective_df(problem, fits)
    curves = stencil.slopes(estimates[..., parameters.curved])
    chosen = _smoothness(likelihood, z, near, coordinates_slopes=curves, root=root)
    return with_effective_df(problem, fits, np.arange(len(problem.penalties)), chosen)


def _curvature(stencil: Stencil, values: Array, moving: Mask) -> tuple[Array, Mask, Mask]:
    """A root of the covariance of z, the parameters that lie along a ridge, and who is at a maximum."""
    information = masked(finite_or_zero(stencil.negative_hessian(values)), moving)
    sizes, axes = np.linalg.eigh(information)
    least = FLAT + ROUNDING * sizes.max(axis=1, keepdims=True, initial=0)
    is_informed = sizes > least
    root = axes * (is_informed / np.sqrt(np.maximum(sizes, least)))[:, None] * moving[..., None]
    along = np.vecmat(stencil.slopes(values), axes)
    left = np.sum(along**2 / np.maximum(sizes, 1 / LEFT_TO_GAIN * FLAT), axis=1) / 2
    is_maximum = np.isfinite(values).all(axis=1) & (left < LEFT_TO_GAIN)
    return root, np.any(~is_informed[:, None] & (axes**2 > TAKES_PART), axis=2), is_maximum


def _mark_flat(likelihood: ProfileLikelihood, fits: Fits, is_flat: Mask) -> None:
    """In place. A dispersion's coefficient has run to infinity; t is one of many values that fit as well."""
    parameters, spread = likelihood.parameters, likelihood.problem.predictors[1]
    variances = fits.variances[:, parameters.first :]
    if not spread.constant:
        variances[:, parameters.spread][is_flat[:, parameters.spread]] = np.inf
    of_effects = (is_flat & parameters.scales)[:, parameters.effects].any(axis=1, keepdims=True)
    variances[:, parameters.t][is_flat[:, parameters.t] | of_effects] = np.nan


def _signs(likelihood: ProfileLikelihood, natural: Array) -> Array:
    """Those that put each random effect's theta in the form reported."""
    problem, signs = likelihood.problem, np.ones(natural.shape)
    for effect, slots in zip(problem.random, problem.random_slots, strict=True):
        own = likelihood.parameters.of(slots)
        signs[:, own] = effect.covariance.signs(natural[:, own])
    return signs


def _square(roots: Array) -> Array:
    """Roots of the same covariances, with as many columns as rows."""
    missing = roots.shape[1] - roots.shape[2]
    if missing >= 0:
        return np.pad(roots, [(0, 0), (0, 0), (0, missing)])
    return np.asarray(np.linalg.qr(roots.mT, mode="r")).mT


def _satterthwaite(fits: Fits, mean_slopes: Array, mean: slice) -> Satterthwaite:
    """From the slopes of the mean's covariance along independent parameters of unit variance."""
    size = fits.masks.shape[1]
    slopes = np.zeros((*mean_slopes.shape[:2], size, size))
    slopes[..., mean, mean] = mean_slopes
    variance_of_variances = np.sum(np.einsum("mkii->mki", slopes) ** 2, axis=1)
    df = np.maximum(2 * fits.variances**2 / variance_of_variances, 1)
    return Satterthwaite(np.where(variance_of_variances > 0, df, np.inf), slopes)


def _smoothness(
    likelihood: ProfileLikelihood, z: Array, solved: Solved, *, coordinates_slopes: Array, root: Array
) -> Smoothness:
    """As in `mixed/smooths.py`, in coefficients whose prior variance is 1.

    `coordinates_slopes` (members, z, penalised columns) holds the estimates' derivatives.
    """
    parameters = likelihood.parameters
    own = parameters.smooths
    sds = np.abs(parameters.natural(z)[:, own])
    column_sds, shares = prior_sds(parameters.penalty_weights, sds)
    of_curves = finite_or_zero(solved.roots[:, 0, likelihood.curves, :-1])
    covariance = of_curves @ of_curves.mT
    present = np.asarray(root[:, own].any(axis=2))
    of_smoothness = _inverse(root[:, own] @ root[:, own].mT, present)
    follow = root @ root[:, own].mT @ of_smoothness  # how every parameter moves with the smoothness
    chosen = ChosenSmoothness(
        covariance=covariance,
        information=_inverse(covariance, np.ones(column_sds.shape, bool)) - np.eye(column_sds.shape[1]),
        precisions=shares,
        jacobian=finite_or_zero(coordinates_slopes.mT @ follow / column_sds[..., None]),
        of_smoothness=of_smoothness,
        slopes=-2 / np.tanh(np.where(present, z[:, own], 1)),
        present=present,
    )
    edf = np.maximum(np.matvec(shares, 1 - diagonals(covariance)), 0)
    return Smoothness(edf, sds, added=np.fmax(chosen.added_df(), 0))


def _inverse(matrices: Array, masks: Mask) -> Array:
    root = inverse_root(matrices, masks)[0]
    return root @ root.mT
